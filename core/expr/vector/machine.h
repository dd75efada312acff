// A register machine whose registers are blocks of values small enough to stay in the L1 cache.
#ifndef EXPR_MACHINE_H
#define EXPR_MACHINE_H

#include <stddef.h>
#include <stdint.h>

// In the order of column.Kind.
enum {
	EXPR_BOOL, EXPR_I8, EXPR_I16, EXPR_I32, EXPR_I64, EXPR_U8, EXPR_U16, EXPR_U32, EXPR_U64,
	EXPR_F16, EXPR_BF16, EXPR_F32, EXPR_F64, EXPR_KINDS
};

enum {
	EXPR_ADD, EXPR_SUB, EXPR_MUL, EXPR_DIV, EXPR_FLOOR_DIV, EXPR_MOD, EXPR_MIN, EXPR_MAX,
	EXPR_EQ, EXPR_NE, EXPR_LT, EXPR_LE, EXPR_AND, EXPR_OR, EXPR_XOR,
	EXPR_NEG, EXPR_ABS, EXPR_LOG1P, EXPR_LOG, EXPR_EXP, EXPR_SQRT, EXPR_POW,
	EXPR_SELECT, EXPR_COPY, EXPR_SCALE_BYTES,
	EXPR_CAST, // Plus the kind of the result.
	EXPR_OPS = EXPR_CAST + EXPR_KINDS
};

// Loops take a multiple of EXPR_LANES values, so that none needs a scalar ending.
enum { EXPR_LANES = 32, EXPR_BLOCK = 512, EXPR_SLOT_BYTES = 8 * EXPR_BLOCK + 64, EXPR_STACK_SLOTS = 8 };

// The result never overlaps an operand.
typedef void (*expr_loop)(void *restrict out, const void *restrict a, const void *restrict b,
                          const void *restrict c, size_t n);
typedef expr_loop expr_table[EXPR_OPS][EXPR_KINDS];

extern const expr_table expr_portable, expr_avx2;

enum { EXPR_TEMPORARY, EXPR_CONSTANT, EXPR_INPUT, EXPR_OUTPUT };

typedef struct {
	uint64_t source; // A constant's bits, or the address of an input or output.
	uintptr_t at;    // The current block. expr_run sets it.
	int32_t role, width;
} expr_slot;

// kind is that of the operands; for EXPR_SELECT, of the two choices.
typedef struct { int32_t op, kind, out, a, b, c; } expr_instruction;

int expr_has_avx2(void);

// Runs the code over n values. scratch has EXPR_SLOT_BYTES for each slot, or is NULL if there are
// at most EXPR_STACK_SLOTS.
void expr_run(int avx2, const expr_instruction *code, size_t instructions, expr_slot *slots,
              size_t slot_count, uint8_t *scratch, size_t n);

// Applies a loop of one operand to one value.
uint64_t expr_fold(int op, int kind, uint64_t bits);

#endif
