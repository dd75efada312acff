#include <arm_neon.h>
#include <string.h>

#include "rules.h"

#define SPLIT pattern_split_neon
#define TARGET
#define KERNEL static inline __attribute__((always_inline))

// Byte i is in register i % 4. NEON has no instruction that gathers a bit from each byte, and this order needs the fewest.
typedef uint8x16x4_t window;

KERNEL window load(const uint8_t *p, size_t readable) {
  uint8_t padded[PATTERN_WINDOW];
  if (readable < PATTERN_WINDOW) p = memcpy(memset(padded, 0, sizeof padded), p, readable);
  return vld4q_u8(p);
}

// Each insertion shifts the top bits of one register in beneath those of another.
KERNEL uint64_t top_bits(uint8x16_t a, uint8x16_t b, uint8x16_t c, uint8x16_t d) {
  uint8x16_t fours = vsriq_n_u8(vsriq_n_u8(d, c, 1), vsriq_n_u8(b, a, 1), 2);
  return (uint64_t)vshrn_n_u16((uint16x8_t)vsriq_n_u8(fours, fours, 4), 4);
}

KERNEL uint64_t high(window w) { return top_bits(w.val[0], w.val[1], w.val[2], w.val[3]); }

KERNEL uint64_t equal(window w, uint8_t c) {
#define EQUAL(i) vceqq_u8(w.val[i], vdupq_n_u8(c))
  return top_bits(EQUAL(0), EQUAL(1), EQUAL(2), EQUAL(3));
}

KERNEL uint64_t between(window w, uint8_t first, uint8_t last) {
#define BETWEEN(i) vcleq_u8(w.val[i] - first, vdupq_n_u8(last - first))
  return top_bits(BETWEEN(0), BETWEEN(1), BETWEEN(2), BETWEEN(3));
}

KERNEL uint64_t low_bits(int n) { return n < 64 ? ((uint64_t)1 << n) - 1 : ~(uint64_t)0; }

// Writes more than it must, so that the count seldom decides a branch.
KERNEL void write_places(int32_t *out, uint64_t bits, int32_t base) {
#define WRITE(n) for (int i = 0; i < n; i++, bits &= bits - 1) *out++ = base + (bits ? __builtin_ctzll(bits) : 64)
  WRITE(16);
  while (bits) WRITE(8);
}

#include "windows.h"
