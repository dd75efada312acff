// NEON twins of the Paeth filter in png_unfilter.c, which explains them.
#include <arm_neon.h>
#include <string.h>

#include "native.h"

// The distance to the corner saturates, which changes no comparison with the other two.
IMAGE_INLINE uint8x8_t paeth(uint8x8_t left, uint8x8_t up, uint8x8_t corner) {
  uint8x8_t to_left = vabd_u8(up, corner), to_up = vabd_u8(left, corner);
  uint8x8_t to_corner = vqmovn_u16(vabdq_u16(vaddl_u8(left, up), vaddl_u8(corner, corner)));
  uint8x8_t other = vbsl_u8(vcle_u8(to_up, to_corner), up, corner);
  return vbsl_u8(vcle_u8(to_left, vmin_u8(to_up, to_corner)), left, other);
}

IMAGE_INLINE uint8x8_t low_halves(uint8x8_t a, uint8x8_t b) { return (uint8x8_t)vzip1_u32((uint32x2_t)a, (uint32x2_t)b); }

IMAGE_INLINE void paeth_pixels(uint8_t *row, const uint8_t *above, size_t bytes, const int n) {
  uint8x8_t left = {0}, corner = left;
  for (size_t i = 0; i < bytes; i += n) {
    uint8x8_t up = vld1_u8(above + i);
    left = paeth(left, up, corner) + vld1_u8(row + i), corner = up;
    uint64_t pixel = (uint64_t)left;
    memcpy(row + i, &pixel, n);
  }
}

IMAGE_INLINE void paeth_pairs(uint8_t *row, size_t stride, size_t bytes, const int n) {
  uint8_t *behind = row + stride - n;
  uint8x8_t left = {0}, corner = left, second = left;
  for (size_t i = 0; i <= bytes; i += n) {
    uint8x8_t up = low_halves(vld1_u8(row - stride + i), left);
    left = paeth(left, up, corner) + low_halves(vld1_u8(row + i), second), corner = up;
    second = vld1_u8(row + stride + i);
    uint64_t pixels = (uint64_t)left, high = pixels >> 32;
    if (i < bytes) memcpy(row + i, &pixels, n);
    if (i > 0) memcpy(behind + i, &high, n);
  }
}

void image_paeth_pairs_neon(uint8_t *row, size_t stride, size_t bytes, int n) {
  if (n == 1) paeth_pairs(row, stride, bytes, 1);
  else if (n == 2) paeth_pairs(row, stride, bytes, 2);
  else if (n == 3) paeth_pairs(row, stride, bytes, 3);
  else paeth_pairs(row, stride, bytes, 4);
}

void image_paeth_neon(uint8_t *row, const uint8_t *above, size_t bytes, int n) {
  if (n == 1) paeth_pixels(row, above, bytes, 1);
  else if (n == 2) paeth_pixels(row, above, bytes, 2);
  else if (n == 3) paeth_pixels(row, above, bytes, 3);
  else if (n == 4) paeth_pixels(row, above, bytes, 4);
  else if (n == 6) paeth_pixels(row, above, bytes, 6);
  else paeth_pixels(row, above, bytes, 8);
}
