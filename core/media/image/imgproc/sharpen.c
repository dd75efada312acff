// Sharpness. The loop is written in 16-bit integers, and compilers vectorise it.
#include <string.h>

#include "native.h"

INLINE void sharpen_row(const uint8_t *above, const uint8_t *row, const uint8_t *below, uint8_t *restrict out,
                        size_t bytes, size_t n, int16_t factor) {
  for (size_t i = n; i + n < bytes; i++) {
    uint16_t sum = above[i - n] + above[i] + above[i + n] + row[i - n] + 5 * row[i] + row[i + n] + below[i - n] +
                   below[i] + below[i + n] + 6;
    int16_t smooth = sum / 13, detail = (row[i] - smooth) * ((1 << 16) / IMGPROC_ONE);
    int16_t level = smooth + (int16_t)((detail * factor) >> 16);
    level = level < 0 ? 0 : level;
    out[i] = level > 255 ? 255 : level;
  }
}

INLINE void sharpen_rows(const imgproc_image *src, const imgproc_image *dst, int16_t factor) {
  size_t bytes = row_bytes(src), n = src->channels;
  for (int y = 0; y < src->height; y++) {
    const uint8_t *row = row_of(src, y);
    uint8_t *out = row_of(dst, y);
    memcpy(out, row, bytes);
    if (y == 0 || y == src->height - 1) continue;
    sharpen_row(row - src->stride, row, row + src->stride, out, bytes, n, factor);
    for (size_t i = 3; n == 4 && i < bytes; i += 4) out[i] = row[i];
  }
}

static void sharpen(const imgproc_image *src, const imgproc_image *dst, int16_t factor) {
  sharpen_rows(src, dst, factor);
}

#ifdef IMGPROC_X86
AVX2 static void sharpen_avx2(const imgproc_image *src, const imgproc_image *dst, int16_t factor) {
  sharpen_rows(src, dst, factor);
}
#endif

void imgproc_sharpen(imgproc_image src, imgproc_image dst, int factor, bool vectors) {
  CHOOSE(vectors, sharpen)(&src, &dst, factor);
}
