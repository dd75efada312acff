#include <immintrin.h>

#include "rules.h"

#define SPLIT pattern_split_avx512
#define TARGET __attribute__((target("avx512f,avx512bw,avx512vbmi2,bmi,bmi2,popcnt")))
#define KERNEL TARGET static inline __attribute__((always_inline))

typedef __m512i window;

KERNEL window load(const uint8_t *p, size_t readable) {
  return readable < PATTERN_WINDOW ? _mm512_maskz_loadu_epi8(_bzhi_u64(-1, readable), p) : _mm512_loadu_si512(p);
}

KERNEL uint64_t high(window w) { return _mm512_movepi8_mask(w); }
KERNEL uint64_t equal(window w, char c) { return _mm512_cmpeq_epi8_mask(w, _mm512_set1_epi8(c)); }

KERNEL uint64_t between(window w, int first, int last) {
  return _mm512_cmple_epu8_mask(_mm512_sub_epi8(w, _mm512_set1_epi8(first)), _mm512_set1_epi8(last - first));
}

KERNEL void write_sixteen(int32_t *out, __m128i places, int32_t base) {
  _mm512_storeu_si512(out, _mm512_add_epi32(_mm512_cvtepu8_epi32(places), _mm512_set1_epi32(base)));
}

// Writes more than it must, so that the count seldom decides a branch.
KERNEL void write_places(int32_t *out, uint64_t bits, int32_t base) {
  const __m512i counting = _mm512_set_epi64(0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
                                            0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100);
  __m512i places = _mm512_mask_compress_epi8(counting, bits, counting);
  write_sixteen(out, _mm512_castsi512_si128(places), base);
  write_sixteen(out + 16, _mm512_extracti32x4_epi32(places, 1), base);
  if (__builtin_popcountll(bits) <= 32) return;
  write_sixteen(out + 32, _mm512_extracti32x4_epi32(places, 2), base);
  write_sixteen(out + 48, _mm512_extracti32x4_epi32(places, 3), base);
}

KERNEL uint64_t low_bits(int n) { return _bzhi_u64(-1, n); }

#include "windows.h"
