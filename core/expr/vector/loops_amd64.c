#define TABLE expr_avx2
#define TARGET __attribute__((target("avx2")))
#define OWN_SCALE_BYTES
#define OWN_SQRT
#include "loops.h"

#include <immintrin.h>

// The compiler widens bytes in two steps, with shuffles between; one load can do it.
TARGET static void scale_bytes(void *restrict out, const void *restrict a, const void *restrict b,
                               const void *restrict c, size_t n) {
	__m256 high = _mm256_broadcast_ss(b), low = _mm256_broadcast_ss(c);
	for (size_t block = 0; block < n; block += EXPR_LANES)
		for (size_t lane = 0; lane < EXPR_LANES; lane += 8) {
			__m128i bytes = _mm_loadl_epi64((const void *)((const uint8_t *)a + block + lane));
			__m256 x = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(bytes));
			_mm256_storeu_ps((float *)out + block + lane, x * high + x * low);
		}
}

#define SQUARE_ROOTS(name, T, suffix)                                                           \
	TARGET static void name(void *restrict out, const void *restrict a, const void *restrict b, \
	                        const void *restrict c, size_t n) {                                 \
		for (size_t i = 0; i < n; i += sizeof(__m256) / sizeof(T))                              \
			_mm256_storeu_##suffix((T *)out + i, _mm256_sqrt_##suffix(_mm256_loadu_##suffix((const T *)a + i))); \
	}
SQUARE_ROOTS(sqrt_F32, float, ps)
SQUARE_ROOTS(sqrt_F64, double, pd)
