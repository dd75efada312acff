// PNG's row filters.
#include <stdlib.h>
#include <string.h>

#include "native.h"

enum { NONE, SUB, UP, AVERAGE, PAETH };

IMAGE_INLINE int paeth(int left, int up, int corner) {
  int to_left = abs(up - corner), to_up = abs(left - corner), to_corner = abs(left + up - 2 * corner);
  int other = to_up <= to_corner ? up : corner, to_other = to_up <= to_corner ? to_up : to_corner;
  return to_left <= to_other ? left : other;
}

// The neighbours stay in registers: reloading the byte just stored would be the longest link in the chain.
IMAGE_INLINE void predict(uint8_t *restrict row, const uint8_t *restrict above, size_t bytes, const int n,
                          const int filter) {
  uint8_t left[8] = {0}, corner[8] = {0};
  for (size_t i = 0; i < bytes; i += n) {
    for (int c = 0; c < n; c++) {
      int up = above[i + c];
      int guess = filter == SUB ? left[c] : filter == AVERAGE ? (left[c] + up) / 2 : paeth(left[c], up, corner[c]);
      left[c] = row[i + c] += guess;
      corner[c] = up;
    }
  }
}

IMAGE_INLINE void predict_any(uint8_t *row, const uint8_t *above, size_t bytes, int n, const int filter) {
  if (n == 1) predict(row, above, bytes, 1, filter);
  else if (n == 3) predict(row, above, bytes, 3, filter);
  else if (n == 4) predict(row, above, bytes, 4, filter);
  else predict(row, above, bytes, n, filter);
}

#ifdef IMAGE_X86
#include <immintrin.h>

// Takes a sample in each word.
IMAGE_AVX2 IMAGE_INLINE __m128i paeth_words(__m128i left, __m128i up, __m128i corner) {
  __m128i rise = _mm_sub_epi16(up, corner), run = _mm_sub_epi16(left, corner);
  __m128i to_left = _mm_abs_epi16(rise), to_up = _mm_abs_epi16(run);
  __m128i to_corner = _mm_abs_epi16(_mm_add_epi16(rise, run));
  __m128i other = _mm_blendv_epi8(up, corner, _mm_cmpgt_epi16(to_up, to_corner));
  return _mm_blendv_epi8(left, other, _mm_cmpgt_epi16(to_left, _mm_min_epi16(to_up, to_corner)));
}

IMAGE_AVX2 IMAGE_INLINE __m128i load_words(const uint8_t *from) { return _mm_cvtepu8_epi16(_mm_loadl_epi64((const void *)from)); }

IMAGE_AVX2 IMAGE_INLINE void paeth_pixels(uint8_t *row, const uint8_t *above, size_t bytes, const int n) {
  __m128i left = _mm_setzero_si128(), corner = left;
  for (size_t i = 0; i < bytes; i += n) {
    __m128i up = load_words(above + i);
    left = _mm_add_epi8(paeth_words(left, up, corner), load_words(row + i)), corner = up;
    uint64_t pixel = _mm_cvtsi128_si64(_mm_packus_epi16(left, left));
    memcpy(row + i, &pixel, n);
  }
}

// Each pixel waits for the one on its left, so two rows take the time of one. The second is in the vector's high
// half, a pixel behind the first.
IMAGE_AVX2 IMAGE_INLINE void paeth_pairs(uint8_t *row, size_t stride, size_t bytes, const int n) {
  uint8_t *behind = row + stride - n;
  __m128i left = _mm_setzero_si128(), corner = left, second = left;
  for (size_t i = 0; i <= bytes; i += n) {
    __m128i up = _mm_unpacklo_epi64(load_words(row - stride + i), left);
    left = _mm_add_epi8(paeth_words(left, up, corner), _mm_unpacklo_epi64(load_words(row + i), second)), corner = up;
    second = load_words(row + stride + i);
    uint64_t pixels = _mm_cvtsi128_si64(_mm_packus_epi16(left, left)), high = pixels >> 32;
    if (i < bytes) memcpy(row + i, &pixels, n);
    if (i > 0) memcpy(behind + i, &high, n);
  }
}

IMAGE_AVX2 static void paeth_pairs_avx2(uint8_t *row, size_t stride, size_t bytes, int n) {
  if (n == 1) paeth_pairs(row, stride, bytes, 1);
  else if (n == 2) paeth_pairs(row, stride, bytes, 2);
  else if (n == 3) paeth_pairs(row, stride, bytes, 3);
  else paeth_pairs(row, stride, bytes, 4);
}

IMAGE_AVX2 static void paeth_avx2(uint8_t *row, const uint8_t *above, size_t bytes, int n) {
  if (n == 1) paeth_pixels(row, above, bytes, 1);
  else if (n == 2) paeth_pixels(row, above, bytes, 2);
  else if (n == 3) paeth_pixels(row, above, bytes, 3);
  else if (n == 4) paeth_pixels(row, above, bytes, 4);
  else if (n == 6) paeth_pixels(row, above, bytes, 6);
  else paeth_pixels(row, above, bytes, 8);
}
#define TWIN(f) f##_avx2
#elif defined(__aarch64__)
#define TWIN(f) image_##f##_neon
#endif

bool image_unfilter(uint8_t *rows, size_t stride, size_t row_bytes, int count, int pixel_bytes, bool vectors) {
  for (int y = 0; y < count; y++, rows += stride) {
    uint8_t *restrict row = rows + 1;
    const uint8_t *restrict above = row - stride;
    switch (rows[0]) {
      case NONE:
        break;
      case SUB:
        predict_any(row, above, row_bytes, pixel_bytes, SUB);
        break;
      case UP:
        for (size_t i = 0; i < row_bytes; i++) row[i] += above[i];
        break;
      case AVERAGE:
        predict_any(row, above, row_bytes, pixel_bytes, AVERAGE);
        break;
      case PAETH:
#ifdef TWIN
        if (vectors && pixel_bytes <= 4 && y + 1 < count && rows[stride] == PAETH) {
          TWIN(paeth_pairs)(row, stride, row_bytes, pixel_bytes);
          y++, rows += stride;
          break;
        } else if (vectors) {
          TWIN(paeth)(row, above, row_bytes, pixel_bytes);
          break;
        }
#endif
        predict_any(row, above, row_bytes, pixel_bytes, PAETH);
        break;
      default:
        return false;
    }
  }
  return true;
}
