// Colour adjustments. They are in integers, so the copy compiled for AVX2 gives the same bytes as the plain one.
#include "native.h"

IMAGE_INLINE int lesser(int a, int b) { return a < b ? a : b; }
IMAGE_INLINE int greater(int a, int b) { return a > b ? a : b; }

// Rounds down, as Pillow and torchvision do.
IMAGE_INLINE uint8_t blend(int from, int to, int factor) {
  return greater(0, lesser(255, from + (((to - from) * factor) >> 12)));
}
_Static_assert(IMAGE_ONE == 1 << 12, "blend shifts by 12");

IMAGE_INLINE void blend_with(uint8_t *p, size_t count, const int n, int level, int factor) {
  for (size_t i = 0; i < count * n; i++) p[i] = n == 4 && i % 4 == 3 ? p[i] : blend(level, p[i], factor);
}

IMAGE_INLINE int mean_luma(const uint8_t *p, size_t count, const int n) {
  uint64_t sum = 0;
  for (size_t i = 0; i < count; i++, p += n) sum += n == 1 ? p[0] : image_luma(p[0], p[1], p[2]);
  return (sum + count / 2) / count;
}

IMAGE_INLINE void saturate(uint8_t *p, size_t count, const int n, int factor) {
  for (size_t i = 0; i < count; i++, p += n) {
    int r = p[0], g = p[1], b = p[2], grey = image_luma(r, g, b);
    p[0] = blend(grey, r, factor), p[1] = blend(grey, g, factor), p[2] = blend(grey, b, factor);
  }
}

// How far below the brightest channel one lies, at an angle of up to two turns from its place on the hexagon.
IMAGE_INLINE int dip(int angle, int side) {
  angle -= angle >= 6 * side ? 6 * side : 0;
  return (greater(0, lesser(lesser(angle, 4 * side - angle), side)) + IMAGE_ONE / 2) >> 12;
}

// Measuring hue along a hexagon whose side is the pixel's chroma needs no division.
IMAGE_INLINE void rotate_hue(uint8_t *p, size_t count, const int n, int turn) {
  for (size_t i = 0; i < count; i++, p += n) {
    int r = p[0], g = p[1], b = p[2];
    int top = greater(r, greater(g, b)), chroma = top - lesser(r, lesser(g, b)), side = chroma * IMAGE_ONE;
    int hue = top == r ? g - b : top == g ? 2 * chroma + b - r : 4 * chroma + r - g;
    hue = hue * IMAGE_ONE + 6 * chroma * turn;
    hue += hue < 0 ? 6 * side : 0;
    hue -= hue >= 6 * side ? 6 * side : 0;
    p[0] = top - dip(hue + 5 * side, side), p[1] = top - dip(hue + 3 * side, side), p[2] = top - dip(hue + side, side);
  }
}

IMAGE_INLINE void adjust_pixels(uint8_t *p, size_t count, const int n, int kind, int factor) {
  if (kind == IMAGE_BRIGHTNESS) blend_with(p, count, n, 0, factor);
  else if (kind == IMAGE_CONTRAST) blend_with(p, count, n, mean_luma(p, count, n), factor);
  else if (kind == IMAGE_SATURATION && n > 1) saturate(p, count, n, factor);
  else if (kind == IMAGE_HUE && n > 1) rotate_hue(p, count, n, factor);
}

IMAGE_INLINE void adjust(uint8_t *p, size_t count, int channels, int kind, int factor) {
  if (channels == 1) adjust_pixels(p, count, 1, kind, factor);
  else if (channels == 3) adjust_pixels(p, count, 3, kind, factor);
  else adjust_pixels(p, count, 4, kind, factor);
}

#ifdef IMAGE_X86
IMAGE_AVX2 static void adjust_avx2(uint8_t *p, size_t count, int channels, int kind, int factor) {
  adjust(p, count, channels, kind, factor);
}
#endif

void image_adjust(uint8_t *pixels, size_t count, int channels, int kind, int factor, bool vectors) {
#ifdef IMAGE_X86
  if (vectors) {
    adjust_avx2(pixels, count, channels, kind, factor);
    return;
  }
#endif
  adjust(pixels, count, channels, kind, factor);
}
