#include "marks.h"

#ifdef __SSE2__
#include <emmintrin.h>

// SSE2 is part of x86-64, so there is nothing to choose at run time.
static inline uint64_t marks_in(const uint8_t *block, uint8_t delimiter) {
	uint64_t mask = 0;
	for (int at = 0; at < 64; at += 16) {
		__m128i bytes = _mm_loadu_si128((const void *)(block + at));
		__m128i found = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8((char)delimiter)),
		                             _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')));
		mask |= (uint64_t)_mm_movemask_epi8(found) << at;
	}
	return mask;
}
#elif defined(__aarch64__)
#include <arm_neon.h>

// The load deals the bytes to four registers in turn, so insertions bring their bits back into order.
static inline uint64_t marks_in(const uint8_t *block, uint8_t delimiter) {
	uint8x16x4_t bytes = vld4q_u8(block);
#define FOUND(i) (uint8x16_t)((bytes.val[i] == delimiter) | (bytes.val[i] == '\n'))
	uint8x16_t fours = vsriq_n_u8(vsriq_n_u8(FOUND(3), FOUND(2), 1), vsriq_n_u8(FOUND(1), FOUND(0), 1), 2);
	return (uint64_t)vshrn_n_u16((uint16x8_t)vsriq_n_u8(fours, fours, 4), 4);
}
#endif

size_t csv_marks(const uint8_t *data, size_t size, uint8_t delimiter, uint32_t *restrict out) {
	size_t count = 0, i = 0;
#if defined(__SSE2__) || defined(__aarch64__)
	for (; i + 64 <= size; i += 64) {
		// Writing eight at a time, whether or not there are that many, makes the loop predictable.
		for (uint64_t mask = marks_in(data + i, delimiter); mask != 0;)
			for (int k = 0; k < 8; k++) {
				out[count] = i + __builtin_ctzll(mask | 1ull << 63) + 1;
				count += mask != 0;
				mask &= mask - 1;
			}
	}
#endif
	for (; i < size; i++) {
		out[count] = i + 1;
		count += data[i] == delimiter || data[i] == '\n';
	}
	return count;
}
