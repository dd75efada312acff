// Every loop, compiled once for each instruction set. The including file defines TABLE and TARGET.
// No loop traps or has undefined behaviour on any input, so all builds give the same values.

// Without traps the compiler may compute both sides of a choice, which it must do to vectorise one.
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#else
#pragma GCC optimize("fp-contract=off", "no-trapping-math")
#endif

#include "floats.h"
#include "machine.h"
#include "powers.h"

// Borrowed arrays need not be aligned.
#define UNALIGNED(T, name) typedef T name __attribute__((aligned(1), may_alias));
UNALIGNED(int8_t, I8) UNALIGNED(int16_t, I16) UNALIGNED(int32_t, I32) UNALIGNED(int64_t, I64)
UNALIGNED(uint8_t, U8) UNALIGNED(uint16_t, U16) UNALIGNED(uint32_t, U32) UNALIGNED(uint64_t, U64)
UNALIGNED(float, F32) UNALIGNED(double, F64)

#define LOOP(name, Out, body)                                                                   \
	TARGET static void name(void *restrict out, const void *restrict a, const void *restrict b, \
	                        const void *restrict c, size_t n) {                                 \
		n = n / EXPR_LANES * EXPR_LANES;                                                        \
		for (size_t i = 0; i < n; i++) {                                                        \
			Out result;                                                                         \
			body;                                                                               \
			((Out *)out)[i] = result;                                                           \
		}                                                                                       \
	}
#define AT(T, operand) ((const T *)operand)[i]
#define UNARY(name, T, Out, f) LOOP(name##_##T, Out, T x = AT(T, a); result = f)
#define BINARY(name, T, Out, f) LOOP(name##_##T, Out, T x = AT(T, a); T y = AT(T, b); result = f)

// Signed integers share the unsigned loop wherever the bits come out the same.
#define BY_WIDTH(T)                                                                             \
	BINARY(add, T, T, x + y) BINARY(sub, T, T, x - y) BINARY(mul, T, T, 1u * x * y)             \
	BINARY(and, T, T, x & y) BINARY(or, T, T, x | y) BINARY(xor, T, T, x ^ y)                   \
	BINARY(eq, T, U8, x == y) BINARY(ne, T, U8, x != y) UNARY(neg, T, T, 0u - x)                \
	UNARY(copy, T, T, x) UNARY(to_bool, T, U8, x != 0)                                          \
	LOOP(select_##T, T, T x = AT(T, b); T y = AT(T, c); result = AT(U8, a) ? x : y)

// x != x holds for NaN alone, which wins as it does in NumPy.
#define ORDERED(T)                                                                              \
	BINARY(lt, T, U8, x < y) BINARY(le, T, U8, x <= y)                                          \
	BINARY(min, T, T, (x <= y) | (x != x) ? x : y) BINARY(max, T, T, (x >= y) | (x != x) ? x : y)

#define UNSIGNED(T)                                                                             \
	BY_WIDTH(T) ORDERED(T) BINARY(floor_div, T, T, y ? x / y : 0) BINARY(mod, T, T, y ? x % y : 0)

// Dividing the least value by -1 would trap.
#define SIGNED(T, U)                                                                            \
	ORDERED(T) UNARY(abs, T, U, x < 0 ? 0u - (U)x : (U)x)                                       \
	BINARY(floor_div, T, U, y == 0 ? 0 : y == -1 ? 0u - (U)x : (U)(x / y - ((x % y != 0) & ((x ^ y) < 0)))) \
	BINARY(mod, T, T, y == 0 || y == -1 ? 0 : x % y + ((x % y != 0) & ((x ^ y) < 0) ? y : 0))

#define FLOAT(T, name)                                                                          \
	ORDERED(T) BINARY(add, T, T, x + y) BINARY(sub, T, T, x - y) BINARY(mul, T, T, x * y)       \
	BINARY(div, T, T, x / y) BINARY(eq, T, U8, x == y) BINARY(ne, T, U8, x != y)                \
	BINARY(floor_div, T, T, name##_floor_div(x, y)) BINARY(mod, T, T, name##_mod(x, y))         \
	UNARY(neg, T, T, -x) UNARY(abs, T, T, fabs(x)) UNARY(to_bool, T, U8, x != 0)

UNSIGNED(U8) UNSIGNED(U16) UNSIGNED(U32) UNSIGNED(U64)
SIGNED(I8, U8) SIGNED(I16, U16) SIGNED(I32, U32) SIGNED(I64, U64)
FLOAT(F32, float) FLOAT(F64, double)
UNARY(log1p, F32, F32, float_log1p(x))
UNARY(log1p, F64, F64, log1p(x))
UNARY(log, F32, F32, (float)natural_log(x, FOR_FLOAT))
UNARY(log, F64, F64, natural_log(x, FOR_DOUBLE))
UNARY(exp, F32, F32, (float)exponential(x, FOR_FLOAT))
UNARY(exp, F64, F64, exponential(x, FOR_DOUBLE))
BINARY(pow, F32, F32, float_pow(x, y))
BINARY(pow, F64, F64, pow(x, y))
// The C library's sqrt may set errno, which keeps a loop from being vectorised.
#ifndef OWN_SQRT
UNARY(sqrt, F32, F32, sqrtf(x))
UNARY(sqrt, F64, F64, sqrt(x))
#else
TARGET static void sqrt_F32(void *restrict, const void *restrict, const void *restrict, const void *restrict, size_t);
TARGET static void sqrt_F64(void *restrict, const void *restrict, const void *restrict, const void *restrict, size_t);
#endif
// b and c are constants, the two parts of one factor.
#ifndef OWN_SCALE_BYTES
LOOP(scale_bytes, F32, float x = AT(U8, a); result = x * *(const F32 *)b + x * *(const F32 *)c)
#else
TARGET static void scale_bytes(void *restrict, const void *restrict, const void *restrict, const void *restrict, size_t);
#endif

#define CAST(T, Out) UNARY(to_##Out, T, Out, (Out)x)
#define TO_FLOATS(T) CAST(T, F32) CAST(T, F64)
TO_FLOATS(I8) TO_FLOATS(I16) TO_FLOATS(I32) TO_FLOATS(I64)
TO_FLOATS(U8) TO_FLOATS(U16) TO_FLOATS(U32) TO_FLOATS(U64)
CAST(F32, F64) CAST(F64, F32)
CAST(I8, U16) CAST(I8, U32) CAST(I8, U64) CAST(I16, U32) CAST(I16, U64) CAST(I32, U64)
CAST(U8, U16) CAST(U8, U32) CAST(U8, U64) CAST(U16, U32) CAST(U16, U64) CAST(U32, U64)
CAST(U16, U8) CAST(U32, U8) CAST(U32, U16) CAST(U64, U8) CAST(U64, U16) CAST(U64, U32)
UNARY(from_half, U16, F32, half_to_float(x))
UNARY(from_bfloat, U16, F32, bits_float((uint32_t)x << 16))
UNARY(to_half, F32, U16, float_to_half(x))
UNARY(to_half, F64, U16, double_to_half(x))
UNARY(to_bfloat, F32, U16, float_to_bfloat(x))

// C leaves a float beyond an integer's range undefined. Here it gives the nearest end, and NaN gives 0.
#define SATURATE(T, Out, low, high)                                                             \
	LOOP(to_##Out##_##T, Out, T x = AT(T, a); T inside = (x > (T)low) & (x < (T)high) ? x : 0;  \
	     result = (Out)inside; result = x <= (T)low ? low : result; result = x >= (T)high ? high : result)
#define TO_INTEGERS(T)                                                                          \
	SATURATE(T, I8, INT8_MIN, INT8_MAX) SATURATE(T, I16, INT16_MIN, INT16_MAX)                  \
	SATURATE(T, I32, INT32_MIN, INT32_MAX) SATURATE(T, I64, INT64_MIN, INT64_MAX)               \
	SATURATE(T, U8, 0, UINT8_MAX) SATURATE(T, U16, 0, UINT16_MAX)                               \
	SATURATE(T, U32, 0, UINT32_MAX) SATURATE(T, U64, 0, UINT64_MAX)
TO_INTEGERS(F32) TO_INTEGERS(F64)

// Rows of the table, in the order of the kinds. A bool is a U8 that holds 0 or 1.
#define WIDTHS(f) f##_U8, f##_U8, f##_U16, f##_U32, f##_U64, f##_U8, f##_U16, f##_U32, f##_U64
#define INTEGERS(f) f##_U8, f##_I8, f##_I16, f##_I32, f##_I64, f##_U8, f##_U16, f##_U32, f##_U64
#define FLOATS(f) [EXPR_F32] = f##_F32, f##_F64
#define MOVES(f) WIDTHS(f), f##_U16, f##_U16, f##_U32, f##_U64
#define TO_8 copy_U8, copy_U8, to_U8_U16, to_U8_U32, to_U8_U64, copy_U8, to_U8_U16, to_U8_U32, to_U8_U64
#define TO_16 to_U16_U8, to_U16_I8, copy_U16, to_U16_U32, to_U16_U64, to_U16_U8, copy_U16, to_U16_U32, to_U16_U64
#define TO_32 to_U32_U8, to_U32_I8, to_U32_I16, copy_U32, to_U32_U64, to_U32_U8, to_U32_U16, copy_U32, to_U32_U64
#define TO_64 to_U64_U8, to_U64_I8, to_U64_I16, to_U64_I32, copy_U64, to_U64_U8, to_U64_U16, to_U64_U32, copy_U64

const expr_table TABLE = {
	[EXPR_ADD] = {WIDTHS(add), FLOATS(add)},
	[EXPR_SUB] = {WIDTHS(sub), FLOATS(sub)},
	[EXPR_MUL] = {WIDTHS(mul), FLOATS(mul)},
	[EXPR_DIV] = {FLOATS(div)},
	[EXPR_FLOOR_DIV] = {INTEGERS(floor_div), FLOATS(floor_div)},
	[EXPR_MOD] = {INTEGERS(mod), FLOATS(mod)},
	[EXPR_MIN] = {INTEGERS(min), FLOATS(min)},
	[EXPR_MAX] = {INTEGERS(max), FLOATS(max)},
	[EXPR_EQ] = {WIDTHS(eq), FLOATS(eq)},
	[EXPR_NE] = {WIDTHS(ne), FLOATS(ne)},
	[EXPR_LT] = {INTEGERS(lt), FLOATS(lt)},
	[EXPR_LE] = {INTEGERS(le), FLOATS(le)},
	[EXPR_AND] = {WIDTHS(and)},
	[EXPR_OR] = {WIDTHS(or)},
	[EXPR_XOR] = {WIDTHS(xor)},
	[EXPR_NEG] = {WIDTHS(neg), FLOATS(neg)},
	[EXPR_ABS] = {copy_U8, abs_I8, abs_I16, abs_I32, abs_I64, copy_U8, copy_U16, copy_U32, copy_U64, FLOATS(abs)},
	[EXPR_LOG1P] = {FLOATS(log1p)},
	[EXPR_LOG] = {FLOATS(log)},
	[EXPR_EXP] = {FLOATS(exp)},
	[EXPR_SQRT] = {FLOATS(sqrt)},
	[EXPR_POW] = {FLOATS(pow)},
	[EXPR_SELECT] = {MOVES(select)},
	[EXPR_COPY] = {MOVES(copy)},
	[EXPR_SCALE_BYTES] = {[EXPR_F32] = scale_bytes},
	[EXPR_CAST + EXPR_BOOL] = {WIDTHS(to_bool), FLOATS(to_bool)},
	[EXPR_CAST + EXPR_I8] = {TO_8, FLOATS(to_I8)},
	[EXPR_CAST + EXPR_I16] = {TO_16, FLOATS(to_I16)},
	[EXPR_CAST + EXPR_I32] = {TO_32, FLOATS(to_I32)},
	[EXPR_CAST + EXPR_I64] = {TO_64, FLOATS(to_I64)},
	[EXPR_CAST + EXPR_U8] = {TO_8, FLOATS(to_U8)},
	[EXPR_CAST + EXPR_U16] = {TO_16, FLOATS(to_U16)},
	[EXPR_CAST + EXPR_U32] = {TO_32, FLOATS(to_U32)},
	[EXPR_CAST + EXPR_U64] = {TO_64, FLOATS(to_U64)},
	[EXPR_CAST + EXPR_F16] = {FLOATS(to_half)},
	[EXPR_CAST + EXPR_BF16] = {[EXPR_F32] = to_bfloat_F32},
	[EXPR_CAST + EXPR_F32] = {INTEGERS(to_F32), from_half_U16, from_bfloat_U16, copy_U32, to_F32_F64},
	[EXPR_CAST + EXPR_F64] = {INTEGERS(to_F64), [EXPR_F32] = to_F64_F32, copy_U64},
};
