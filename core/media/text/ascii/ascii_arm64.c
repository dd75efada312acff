// NEON twins of the loops in ascii.c.
#include <arm_neon.h>

#include "ascii.h"

bool ascii_has_vectors(void) { return true; }

size_t ascii_translate(uint8_t *dst, const uint8_t *src, size_t n, const uint8_t *table) {
  const uint8x16x4_t low = vld1q_u8_x4(table), high = vld1q_u8_x4(table + 64);
  for (size_t at = 0; at < n; at += 16) {
    if (at > n - 16) at = n - 16;
    uint8x16_t in = vld1q_u8(src + at), out = vqtbl4q_u8(low, in) | vqtbl4q_u8(high, in - 64);
    vst1q_u8(dst + at, out);
    uint64_t stops = (uint64_t)vshrn_n_u16((uint16x8_t)vcltzq_s8((int8x16_t)(in | out)), 4); // Four bits for each byte.
    if (stops) return at + __builtin_ctzll(stops) / 4;
  }
  return n;
}

static const uint8x16_t own_bit = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};

static inline uint8x16_t members(const uint8_t *text, uint8x16_t set) {
  const uint8x16_t bit_of_high = {1, 2, 4, 8, 16, 32, 64, 128}, in = vld1q_u8(text);
  return vtstq_u8(vqtbl1q_u8(set, in & 15), vqtbl1q_u8(bit_of_high, in >> 4)) & own_bit;
}

static inline uint64_t mask_of(const uint8_t *text, uint8x16_t set) {
  uint8x16_t fours = vpaddq_u8(vpaddq_u8(members(text, set), members(text + 16, set)),
                               vpaddq_u8(members(text + 32, set), members(text + 48, set)));
  return (uint64_t)vget_low_u8(vpaddq_u8(fours, fours));
}

void ascii_masks(uint64_t *masks, const uint8_t *text, size_t n, const uint8_t *set) {
  uint8x16_t row = vld1q_u8(set);
  for (size_t i = 0; i < n / 64; i++) masks[i] = mask_of(text + 64 * i, row);
  if (n % 64) masks[n / 64] = mask_of(text + n - 64, row) >> (64 - n % 64);
}

void ascii_places(int32_t *places, const uint64_t *masks, size_t n, int32_t base, const uint64_t *places_in_byte) {
  const uint8_t *bytes = (const uint8_t *)masks;
  int32x4_t first = vdupq_n_s32(base);
  for (size_t i = 0; i < 8 * n; i++, first += 8) {
    uint8_t value = bytes[i];
    int16x8_t list = (int16x8_t)vmovl_u8(vcreate_u8(places_in_byte[value]));
    vst1q_s32(places, vaddw_s16(first, vget_low_s16(list)));
    vst1q_s32(places + 4, vaddw_high_s16(first, list));
    places += __builtin_popcount(value);
  }
}

size_t ascii_replace(uint8_t *dst, const uint8_t *src, size_t n, uint8_t old, const uint8_t *replacement, int size,
                     const uint8_t *picks) {
  uint8x8_t olds = vdup_n_u8(old), news = vld1_u8(replacement);
  uint8_t *out = dst;
  for (size_t at = 0; at < n; at += 8) {
    uint8x8_t in = vld1_u8(src + at);
    uint8_t found = vaddv_u8(vceq_u8(in, olds) & vget_low_u8(own_bit));
    uint8x16_t both = vcombine_u8(in, news);
    vst1q_u8(out, vqtbl1q_u8(both, vld1q_u8(picks + 32 * found)));
    vst1q_u8(out + 16, vqtbl1q_u8(both, vld1q_u8(picks + 32 * found + 16)));
    out += 8 + __builtin_popcount(found) * (size - 1);
  }
  return out - dst;
}
