// A symmetric filter, down and then across, one row at a time. Between the two, levels have 6 bits of fraction.
#include <string.h>

#include "native.h"

enum { FRACTION = 6 };

// The place within size pixels that i shows, if they are reflected about the outermost.
static int reflect(int i, int size) {
  if (i >= 0 && i < size) return i;
  if (size == 1) return 0;
  i = (i < 0 ? -i : i) % (2 * size - 2);
  return i < size ? i : 2 * size - 2 - i;
}

// Rounding errs by at most half for each tap, so a sum stays under (255 << FRACTION) + 64, and two fit 16 bits.
INLINE int weigh(int pair, int weight) { return (pair * weight + (1 << 14)) >> 15; }

// rows[t] and rows[-t] lie t from the row.
static void down(const uint8_t *const *rows, const imgproc_blur_axis *y, int16_t *restrict out, size_t values) {
  memset(out, 0, values * sizeof *out);
  for (int t = 0; t <= y->radius; t++)
    for (size_t i = 0; i < values; i++) out[i] += weigh((rows[t][i] + rows[-t][i]) << FRACTION, y->weights[t]);
}

static void across(const int16_t *in, const imgproc_blur_axis *x, uint8_t *restrict out, size_t values, size_t n) {
  for (size_t i = 0; i < values; i++, in++) {
    int sum = 1 << (FRACTION - 1);
    for (int t = 0; t <= x->radius; t++) sum += weigh(in[t * n] + *(in - t * n), x->weights[t]);
    out[i] = clamp(sum >> FRACTION, 0, 255);
  }
}

#ifdef IMGPROC_X86
AVX2 INLINE __m256i accumulate(__m256i sum, __m256i pairs, __m256i weight) {
  return _mm256_add_epi16(sum, _mm256_mulhrs_epi16(pairs, weight));
}

AVX2 static void down_avx2(const uint8_t *const *rows, const imgproc_blur_axis *y, int16_t *restrict out, size_t values) {
  const __m256i scale = _mm256_set1_epi8(1 << FRACTION);
  for (size_t i = 0; i < values; i += 32) {
    __m256i low = _mm256_setzero_si256(), high = low;
    for (int t = 0; t <= y->radius; t++) {
      __m256i a = load(rows[t] + i), b = load(rows[-t] + i), weight = _mm256_set1_epi16(y->weights[t]);
      low = accumulate(low, _mm256_maddubs_epi16(_mm256_unpacklo_epi8(a, b), scale), weight);
      high = accumulate(high, _mm256_maddubs_epi16(_mm256_unpackhi_epi8(a, b), scale), weight);
    }
    store(out + i, _mm256_permute2x128_si256(low, high, 0x20));
    store(out + i + 16, _mm256_permute2x128_si256(low, high, 0x31));
  }
}

AVX2 static void across_avx2(const int16_t *in, const imgproc_blur_axis *x, uint8_t *restrict out, size_t values,
                             size_t n) {
  for (size_t i = 0; i < values; i += 32) {
    __m256i low = _mm256_set1_epi16(1 << (FRACTION - 1)), high = low;
    const int16_t *left = in + i, *right = left;
    for (int t = 0; t <= x->radius; t++, left -= n, right += n) {
      __m256i weight = _mm256_set1_epi16(x->weights[t]);
      low = accumulate(low, _mm256_add_epi16(load(left), load(right)), weight);
      high = accumulate(high, _mm256_add_epi16(load(left + 16), load(right + 16)), weight);
    }
    __m256i levels = _mm256_packus_epi16(_mm256_srai_epi16(low, FRACTION), _mm256_srai_epi16(high, FRACTION));
    store(out + i, _mm256_permute4x64_epi64(levels, 0xd8));
  }
}
#elif defined(__aarch64__)
static void down_neon(const uint8_t *const *rows, const imgproc_blur_axis *y, int16_t *restrict out, size_t values) {
  for (size_t i = 0; i < values; i += 16) {
    int16x8_t low = {0}, high = low;
    for (int t = 0; t <= y->radius; t++) {
      uint8x16_t a = vld1q_u8(rows[t] + i), b = vld1q_u8(rows[-t] + i);
      low += vqrdmulhq_n_s16((int16x8_t)vaddl_u8(vget_low_u8(a), vget_low_u8(b)) << FRACTION, y->weights[t]);
      high += vqrdmulhq_n_s16((int16x8_t)vaddl_high_u8(a, b) << FRACTION, y->weights[t]);
    }
    vst1q_s16(out + i, low), vst1q_s16(out + i + 8, high);
  }
}

static void across_neon(const int16_t *in, const imgproc_blur_axis *x, uint8_t *restrict out, size_t values, size_t n) {
  for (size_t i = 0; i < values; i += 16) {
    int16x8_t low = {0}, high = low;
    const int16_t *left = in + i, *right = left;
    for (int t = 0; t <= x->radius; t++, left -= n, right += n) {
      low += vqrdmulhq_n_s16(vld1q_s16(left) + vld1q_s16(right), x->weights[t]);
      high += vqrdmulhq_n_s16(vld1q_s16(left + 8) + vld1q_s16(right + 8), x->weights[t]);
    }
    vst1q_u8(out + i, vqrshrun_high_n_s16(vqrshrun_n_s16(low, FRACTION), high, FRACTION));
  }
}
#else
#define TWIN(f) f
#endif

void imgproc_blur(imgproc_image src, imgproc_image dst, imgproc_blur_axis x, imgproc_blur_axis y, uint8_t *work,
                  bool vectors) {
  ptrdiff_t n = src.channels, last = src.width - 1;
  int16_t *line = (int16_t *)work + x.radius * n;
  const uint8_t *window[2 * IMGPROC_MAX_RADIUS + 1], **rows = window + y.radius;
  for (int row = 0; row < src.height; row++) {
    for (int t = -y.radius; t <= y.radius; t++) rows[t] = row_of(&src, reflect(row + t, src.height));
    (vectors ? TWIN(down) : down)(rows, &y, line, row_bytes(&src));
    for (int t = 1; t <= x.radius; t++) {
      const int16_t *left = line + reflect(-t, src.width) * n, *right = line + reflect(last + t, src.width) * n;
      for (int c = 0; c < n; c++) line[-t * n + c] = left[c], line[(last + t) * n + c] = right[c];
    }
    (vectors ? TWIN(across) : across)(line, &x, row_of(&dst, row), row_bytes(&src), n);
  }
}
