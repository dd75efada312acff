#define TABLE expr_portable
#define TARGET
#ifdef __aarch64__
#define OWN_SQRT
#endif
#include "loops.h"

#ifdef __aarch64__
#include <arm_neon.h>

#define SQUARE_ROOTS(name, T, suffix)                                                                                \
	static void name(void *restrict out, const void *restrict a, const void *restrict b, const void *restrict c, size_t n) { \
		for (size_t i = 0; i < n; i += 16 / sizeof(T))                                                               \
			vst1q_##suffix((T *)out + i, vsqrtq_##suffix(vld1q_##suffix((const T *)a + i)));                         \
	}
SQUARE_ROOTS(sqrt_F32, float, f32)
SQUARE_ROOTS(sqrt_F64, double, f64)
#endif
