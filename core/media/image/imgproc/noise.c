// Noise. A value is a hash of its place, so lanes need nothing of each other.
#include <string.h>

#include "native.h"

// The multipliers of MurmurHash3's finaliser, whose last step would change only bits that are dropped here.
#define FIRST_MULTIPLIER 0x85ebca6bu
#define SECOND_MULTIPLIER 0xc2b2ae35u

INLINE uint32_t entry_for(uint32_t key) {
  key = (key ^ key >> 16) * FIRST_MULTIPLIER;
  return (key ^ key >> 13) * SECOND_MULTIPLIER >> (32 - IMGPROC_NOISE_BITS);
}

#ifdef IMGPROC_X86
AVX2 static size_t draw_avx2(uint8_t *out, size_t count, size_t size, const uint32_t *table, uint32_t key, uint32_t step) {
  __m256i keys = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(step));
  keys = _mm256_add_epi32(keys, _mm256_set1_epi32(key));
  size_t i = 0;
  for (; i + 8 <= count; i += 8, keys = _mm256_add_epi32(keys, _mm256_set1_epi32(8 * step))) {
    __m256i v = _mm256_mullo_epi32(_mm256_xor_si256(keys, _mm256_srli_epi32(keys, 16)), _mm256_set1_epi32(FIRST_MULTIPLIER));
    v = _mm256_mullo_epi32(_mm256_xor_si256(v, _mm256_srli_epi32(v, 13)), _mm256_set1_epi32(SECOND_MULTIPLIER));
    v = _mm256_i32gather_epi32((const void *)table, _mm256_srli_epi32(v, 32 - IMGPROC_NOISE_BITS), 4);
    __m128i words = _mm_packus_epi32(_mm256_castsi256_si128(v), _mm256_extracti128_si256(v, 1));
    if (size == 4) store(out + i * 4, v);
    else if (size == 2) _mm_storeu_si128((void *)(out + i * 2), words);
    else _mm_storel_epi64((void *)(out + i), _mm_packus_epi16(words, words));
  }
  return i;
}
#endif

void imgproc_noise(imgproc_image p, const uint32_t *table, uint64_t seed, bool avx2) {
  // The step is odd, so no key comes twice. It differs between seeds, so neither does a sequence of keys.
  uint32_t key = seed, step = seed >> 32 | 1;
  size_t count = p.width, size = p.channels;
  for (int y = 0; y < p.height; y++, key += count * step) {
    uint8_t *out = row_of(&p, y);
    size_t i = 0;
#ifdef IMGPROC_X86
    if (avx2) i = draw_avx2(out, count, size, table, key, step);
#endif
    for (; i < count; i++) {
      uint32_t value = table[entry_for(key + i * step)];
      uint16_t narrow = value;
      if (size == 4) memcpy(out + i * 4, &value, 4);
      else if (size == 2) memcpy(out + i * 2, &narrow, 2);
      else out[i] = value;
    }
  }
}
