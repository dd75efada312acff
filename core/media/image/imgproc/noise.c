// Noise. A value's place is hashed to an entry of the table, in a loop that compilers vectorise.
#include <string.h>

#include "native.h"

// MurmurHash3's finaliser, whose last step would change only bits that are dropped here.
INLINE uint32_t entry_for(uint32_t key) {
  key = (key ^ key >> 16) * 0x85ebca6bu;
  return (key ^ key >> 13) * 0xc2b2ae35u >> (32 - IMGPROC_NOISE_BITS);
}

INLINE void put(uint8_t *out, uint32_t value, const size_t size) {
  uint16_t narrow = value;
  if (size == 4) memcpy(out, &value, 4);
  else if (size == 2) memcpy(out, &narrow, 2);
  else *out = value;
}

INLINE void draw_values(imgproc_image p, const uint32_t *table, uint64_t seed, const size_t size) {
  enum { STRETCH = 32 };
  // The step is odd, so no key comes twice. It differs between seeds, so neither does a sequence of keys.
  uint32_t key = seed, step = seed >> 32 | 1;
  for (int y = 0; y < p.height; y++) {
    uint8_t *out = row_of(&p, y);
    for (int left = p.width; left > 0; left -= STRETCH, key += STRETCH * step) {
      uint32_t entries[STRETCH];
      for (uint32_t i = 0; i < STRETCH; i++) entries[i] = entry_for(key + i * step);
#pragma GCC unroll 4
      for (int i = 0; i < clamp(left, 0, STRETCH); i++, out += size) put(out, table[entries[i]], size);
    }
  }
}

INLINE void draw_any(imgproc_image p, const uint32_t *table, uint64_t seed) {
  if (p.channels == 4) draw_values(p, table, seed, 4);
  else if (p.channels == 2) draw_values(p, table, seed, 2);
  else draw_values(p, table, seed, 1);
}

static void draw(imgproc_image p, const uint32_t *table, uint64_t seed) { draw_any(p, table, seed); }
#ifdef IMGPROC_X86
AVX2 static void draw_avx2(imgproc_image p, const uint32_t *table, uint64_t seed) { draw_any(p, table, seed); }
#endif

void imgproc_noise(imgproc_image p, const uint32_t *table, uint64_t seed, bool vectors) {
  CHOOSE(vectors, draw)(p, table, seed);
}
