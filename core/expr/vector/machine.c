#include "machine.h"

#include <string.h>

int expr_has_avx2(void) {
#ifdef __x86_64__
	__builtin_cpu_init();
	return __builtin_cpu_supports("avx2");
#else
	return 0;
#endif
}

static void spread(uint64_t *block, uint64_t bits, int width, size_t n) {
	for (int filled = width; filled < 8; filled *= 2)
		bits |= bits << 8 * filled;
	for (size_t i = 0; i < n * width / 8; i++)
		block[i] = bits;
}

static void run_block(const expr_table loops, const expr_instruction *code, size_t instructions,
                      const expr_slot *slots, size_t n) {
	for (const expr_instruction *i = code; i < code + instructions; i++)
		loops[i->op][i->kind]((void *)slots[i->out].at, (void *)slots[i->a].at, (void *)slots[i->b].at,
		                      (void *)slots[i->c].at, n);
}

void expr_run(int avx2, const expr_instruction *code, size_t instructions, expr_slot *slots,
              size_t slot_count, uint8_t *scratch, size_t n) {
	const expr_loop(*loops)[EXPR_KINDS] = expr_portable;
#ifdef __x86_64__
	if (avx2)
		loops = expr_avx2;
#endif
	_Alignas(64) uint64_t stack[EXPR_STACK_SLOTS * EXPR_SLOT_BYTES / 8];
	if (!scratch)
		scratch = (uint8_t *)stack;
	size_t rest = n % EXPR_LANES, whole = n - rest;
	for (size_t s = 0; s < slot_count; s++) {
		slots[s].at = (uintptr_t)(scratch + s * EXPR_SLOT_BYTES);
		if (slots[s].role == EXPR_CONSTANT)
			spread((uint64_t *)slots[s].at, slots[s].source, slots[s].width,
			       whole < EXPR_BLOCK ? whole + EXPR_LANES : EXPR_BLOCK);
	}
	for (size_t done = 0; done < whole; done += EXPR_BLOCK) {
		for (size_t s = 0; s < slot_count; s++)
			if (slots[s].role >= EXPR_INPUT)
				slots[s].at = slots[s].source + done * slots[s].width;
		run_block(loops, code, instructions, slots, whole - done < EXPR_BLOCK ? whole - done : EXPR_BLOCK);
	}
	if (rest == 0)
		return;

	// The last few values go through scratch, so that no loop touches memory beyond a column.
	for (expr_slot *s = slots; s < slots + slot_count; s++) {
		s->at = (uintptr_t)(scratch + (s - slots) * EXPR_SLOT_BYTES);
		if (s->role == EXPR_INPUT) {
			memset((void *)s->at, 0, EXPR_LANES * 8);
			memcpy((void *)s->at, (void *)(s->source + whole * s->width), rest * s->width);
		}
	}
	run_block(loops, code, instructions, slots, EXPR_LANES);
	for (expr_slot *s = slots; s < slots + slot_count; s++)
		if (s->role == EXPR_OUTPUT)
			memcpy((void *)(s->source + whole * s->width), (void *)s->at, rest * s->width);
}

uint64_t expr_fold(int op, int kind, uint64_t bits) {
	uint64_t in[EXPR_LANES] = {bits}, out[EXPR_LANES] = {0};
	expr_portable[op][kind](out, in, in, in, EXPR_LANES);
	return out[0];
}
