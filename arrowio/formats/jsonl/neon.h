// Blocks of 64 bytes in NEON's registers, and masks with a bit for each of their bytes.
#pragma once

#include <arm_neon.h>

static const uint8x16_t own_bit = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};

// Takes bytes that are all ones or all zeros.
static inline uint64_t mask_of(uint8x16_t a, uint8x16_t b, uint8x16_t c, uint8x16_t d) {
  uint8x16_t fours = vpaddq_u8(vpaddq_u8(a & own_bit, b & own_bit), vpaddq_u8(c & own_bit, d & own_bit));
  return (uint64_t)vget_low_u8(vpaddq_u8(fours, fours));
}

// Returns the bytes that equal c once the ignored bits are set.
static inline uint64_t bytes_like(uint8x16x4_t block, uint8_t c, uint8_t ignored) {
#define LIKE(i) vceqq_u8(block.val[i] | ignored, vdupq_n_u8(c))
  return mask_of(LIKE(0), LIKE(1), LIKE(2), LIKE(3));
}
