#include <immintrin.h>
#include <string.h>

#include "rules.h"

#define SPLIT pattern_split_avx2
#define TARGET __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define KERNEL TARGET static inline __attribute__((always_inline))

typedef struct {
  __m256i low, high;
} window;

KERNEL window load(const uint8_t *p, size_t readable) {
  uint8_t padded[PATTERN_WINDOW];
  if (readable < PATTERN_WINDOW) p = memcpy(memset(padded, 0, sizeof padded), p, readable);
  return (window){_mm256_loadu_si256((const void *)p), _mm256_loadu_si256((const void *)(p + 32))};
}

KERNEL uint64_t high(window w) {
  return (uint32_t)_mm256_movemask_epi8(w.low) | (uint64_t)_mm256_movemask_epi8(w.high) << 32;
}

KERNEL uint64_t equal(window w, char c) {
  __m256i wanted = _mm256_set1_epi8(c);
  return high((window){_mm256_cmpeq_epi8(w.low, wanted), _mm256_cmpeq_epi8(w.high, wanted)});
}

// The range is moved to the top of the signed bytes, where one comparison finds it.
KERNEL uint64_t between(window w, int first, int last) {
  __m256i shift = _mm256_set1_epi8(127 - last), below = _mm256_set1_epi8(126 - (last - first));
  return high((window){_mm256_cmpgt_epi8(_mm256_add_epi8(w.low, shift), below),
                       _mm256_cmpgt_epi8(_mm256_add_epi8(w.high, shift), below)});
}

// Writes more than it must, so that the count seldom decides a branch.
KERNEL void write_places(int32_t *out, uint64_t bits, int32_t base) {
  for (int i = 0; i < 16; i++, bits = _blsr_u64(bits)) *out++ = base + _tzcnt_u64(bits);
  while (bits)
    for (int i = 0; i < 8; i++, bits = _blsr_u64(bits)) *out++ = base + _tzcnt_u64(bits);
}

KERNEL uint64_t low_bits(int n) { return _bzhi_u64(-1, n); }

#include "windows.h"
