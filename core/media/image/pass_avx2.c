// AVX2 twins of the loops in pass.c. They give the same bytes.
#include "native.h"

#ifdef IMAGE_X86
#include <immintrin.h>
#include <string.h>

#define KERNEL IMAGE_AVX2 IMAGE_INLINE

KERNEL __m256i load(const void *p) { return _mm256_loadu_si256(p); }
KERNEL __m256i load_lanes(const void *low, const void *high) {
  return _mm256_inserti128_si256(_mm256_castsi128_si256(_mm_loadu_si128(low)), _mm_loadu_si128(high), 1);
}
KERNEL __m256i both_lanes(__m128i v) { return _mm256_broadcastsi128_si256(v); }
KERNEL __m256i accumulate(__m256i sum, __m256i pairs, __m256i weights) {
  return _mm256_add_epi32(sum, _mm256_madd_epi16(pairs, weights));
}

KERNEL __m256i to_bytes(const __m256i sums[4], __m256i shift) {
  return _mm256_packus_epi16(
      _mm256_packs_epi32(_mm256_srav_epi32(sums[0], shift), _mm256_srav_epi32(sums[1], shift)),
      _mm256_packs_epi32(_mm256_srav_epi32(sums[2], shift), _mm256_srav_epi32(sums[3], shift)));
}

// A shuffle that widens taps t and t + 1 of each channel into a pair of 16-bit values.
KERNEL __m256i tap_pairs(int n, int t) {
  int a = t * n, b = a + n;
  return both_lanes(_mm_setr_epi8(a, -1, b, -1, a + 1, -1, b + 1, -1, a + 2, -1, b + 2, -1, a + 3, -1, b + 3, -1));
}

// Eight pixels at a time. Pixels j and j + 4 share a register, one in each lane; a load brings four taps.
KERNEL void across_colour(image_axis x, const uint8_t *in, uint8_t *out, int width, const int n, const int taps) {
  const __m256i half = _mm256_set1_epi32(1 << (x.shift - 1)), shift = _mm256_set1_epi32(x.shift);
  const __m256i near = tap_pairs(n, 0), far = tap_pairs(n, 2);
  const __m256i squeeze = both_lanes(n == 3 ? _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0)
                                            : _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 0, 0, 0, 0, 0, 0, 0, 0));
  const __m256i join = n == 3 ? _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 0, 0) : _mm256_setr_epi32(0, 1, 4, 5, 0, 0, 0, 0);
  const int16_t *w = x.weights;
  for (int i = 0; i < width; i += 8, out += 8 * n) {
    __m256i sums[4] = {half, half, half, half};
    const int32_t *start = x.start + i;
#define PIXEL(j) load_lanes(in + (size_t)start[j] * n + t * n, in + (size_t)start[j + 4] * n + t * n)
#define ADD(j, v, taps, weights) \
  sums[j] = accumulate(sums[j], _mm256_shuffle_epi8(v, taps), _mm256_shuffle_epi32(weights, j * 0x55))
#define ADD_FOUR(j) { __m256i v = PIXEL(j); ADD(j, v, near, w0); ADD(j, v, far, w1); }
    int t = 0;
    for (; t + 4 <= taps; t += 4, w += 32) {
      __m256i w0 = load(w), w1 = load(w + 16);
      ADD_FOUR(0) ADD_FOUR(1) ADD_FOUR(2) ADD_FOUR(3)
    }
    if (t < taps) {
      __m256i w0 = load(w);
      ADD(0, PIXEL(0), near, w0); ADD(1, PIXEL(1), near, w0);
      ADD(2, PIXEL(2), near, w0); ADD(3, PIXEL(3), near, w0);
      w += 16;
    }
    __m256i bytes = to_bytes(sums, shift);
    if (n < 4) bytes = _mm256_permutevar8x32_epi32(_mm256_shuffle_epi8(bytes, squeeze), join);
    _mm256_storeu_si256((void *)out, bytes);
  }
}

KERNEL int32_t load_word(const uint8_t *p) {
  int32_t v;
  memcpy(&v, p, 4);
  return v;
}

KERNEL void across_grey(image_axis x, const uint8_t *in, uint8_t *out, int width) {
  const __m256i half = _mm256_set1_epi32(1 << (x.shift - 1)), shift = _mm256_set1_epi32(x.shift);
  const __m256i near = both_lanes(_mm_setr_epi8(0, -1, 1, -1, 4, -1, 5, -1, 8, -1, 9, -1, 12, -1, 13, -1));
  const __m256i far = both_lanes(_mm_setr_epi8(2, -1, 3, -1, 6, -1, 7, -1, 10, -1, 11, -1, 14, -1, 15, -1));
  for (int i = 0; i < width; i += 8) {
    const int16_t *w = image_weights(&x, i);
    __m256i sum = half;
    for (int t = 0; t < x.taps; t += 4, w += 32) {
#define TAPS(j) load_word(in + x.start[i + j] + t)
      __m256i v = _mm256_setr_epi32(TAPS(0), TAPS(1), TAPS(2), TAPS(3), TAPS(4), TAPS(5), TAPS(6), TAPS(7));
      sum = accumulate(sum, _mm256_shuffle_epi8(v, near), load(w));
      if (t + 2 < x.taps) sum = accumulate(sum, _mm256_shuffle_epi8(v, far), load(w + 16));
    }
    sum = _mm256_srav_epi32(sum, shift);
    __m128i words = _mm_packs_epi32(_mm256_castsi256_si128(sum), _mm256_extracti128_si256(sum, 1));
    _mm_storel_epi64((void *)(out + i), _mm_packus_epi16(words, words));
  }
}

IMAGE_AVX2 void image_across_avx2(const image_axis *x, const uint8_t *in, uint8_t *out, int width, int channels) {
  if (channels == 1) across_grey(*x, in, out, width);
  else if (channels == 2) across_colour(*x, in, out, width, 2, x->taps);
  else if (channels == 4) across_colour(*x, in, out, width, 4, x->taps);
  else if (x->taps == 2) across_colour(*x, in, out, width, 3, 2);
  else if (x->taps == 4) across_colour(*x, in, out, width, 3, 4);
  else across_colour(*x, in, out, width, 3, x->taps);
}

KERNEL void down(const image_pass *p, int y, uint8_t *out, const int taps) {
  const __m256i half = _mm256_set1_epi32(1 << (p->y.shift - 1)), shift = _mm256_set1_epi32(p->y.shift);
  const __m256i zero = _mm256_setzero_si256();
  const int16_t *w = image_weights(&p->y, y);
  const uint8_t *ring = p->work;
  size_t step = p->row_bytes, end = taps * step, first = p->y.start[y] % taps * step;
  size_t bytes = (size_t)p->width * p->channels;
  for (size_t i = 0; i < bytes; i += 32) {
    __m256i sums[4] = {half, half, half, half};
    size_t at = first;
    for (int t = 0; t < taps; t += 2) {
      __m256i a = load(ring + at + i);
      at = at + step == end ? 0 : at + step;
      __m256i b = load(ring + at + i);
      at = at + step == end ? 0 : at + step;
      __m256i weights = _mm256_set1_epi32(load_word((const uint8_t *)(w + t * 8)));
      __m256i low = _mm256_unpacklo_epi8(a, b), high = _mm256_unpackhi_epi8(a, b);
      sums[0] = accumulate(sums[0], _mm256_unpacklo_epi8(low, zero), weights);
      sums[1] = accumulate(sums[1], _mm256_unpackhi_epi8(low, zero), weights);
      sums[2] = accumulate(sums[2], _mm256_unpacklo_epi8(high, zero), weights);
      sums[3] = accumulate(sums[3], _mm256_unpackhi_epi8(high, zero), weights);
    }
    _mm256_storeu_si256((void *)(out + i), to_bytes(sums, shift));
  }
}

IMAGE_AVX2 void image_down_avx2(const image_pass *p, int y, uint8_t *out) {
  if (p->y.taps == 2) down(p, y, out, 2);
  else if (p->y.taps == 4) down(p, y, out, 4);
  else down(p, y, out, p->y.taps);
}

// Stores values i to i + 7. The product is rounded before the sum, as it is in the table.
KERNEL void emit(uint8_t *out, size_t i, __m256i x, __m256 scale, __m256 bias, const int dtype, const bool stream) {
  __m256 product = _mm256_mul_ps(_mm256_cvtepi32_ps(x), scale);
  __asm__("" : "+x"(product));  // or -march=native would fuse the two
  __m256 v = _mm256_add_ps(product, bias);
  if (dtype == IMAGE_FLOAT32) {
    if (stream) _mm256_stream_ps((void *)(out + i * 4), v);
    else _mm256_storeu_ps((void *)(out + i * 4), v);
    return;
  }
  __m128i narrow;
  if (dtype == IMAGE_FLOAT16) {
    narrow = _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT);
  } else {
    __m256i bits = _mm256_castps_si256(v);
    __m256i odd = _mm256_and_si256(_mm256_srli_epi32(bits, 16), _mm256_set1_epi32(1));
    bits = _mm256_srli_epi32(_mm256_add_epi32(_mm256_add_epi32(bits, _mm256_set1_epi32(0x7fff)), odd), 16);
    narrow = _mm_packus_epi32(_mm256_castsi256_si128(bits), _mm256_extracti128_si256(bits, 1));
  }
  if (stream) _mm_stream_si128((void *)(out + i * 2), narrow);
  else _mm_storeu_si128((void *)(out + i * 2), narrow);
}

KERNEL size_t interleaved(image_format f, const uint8_t *in, uint8_t *out, size_t values, const int dtype) {
  size_t i = 0;
  for (int phase = 0; i + 8 <= values; i += 8, phase = phase + 8 == IMAGE_PERIOD ? 0 : phase + 8)
    emit(out, i, _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)(in + i))), _mm256_loadu_ps(f.scale + phase),
         _mm256_loadu_ps(f.bias + phase), dtype, false);
  return i;
}

IMAGE_AVX2 size_t image_interleaved_avx2(const image_format *f, const uint8_t *in, uint8_t *out, size_t values) {
  if (f->dtype == IMAGE_FLOAT32) return interleaved(*f, in, out, values, IMAGE_FLOAT32);
  if (f->dtype == IMAGE_FLOAT16) return interleaved(*f, in, out, values, IMAGE_FLOAT16);
  return interleaved(*f, in, out, values, IMAGE_BFLOAT16);
}

// The high lane is loaded so that it ends with the eighth pixel: nothing past the row is read.
KERNEL size_t plane(const image_format *f, const uint8_t *in, uint8_t *out, size_t width, int n, int c,
                    const int dtype, const bool stream) {
  const __m256 scale = _mm256_set1_ps(f->scale[c]), bias = _mm256_set1_ps(f->bias[c]);
  const int high = 8 * n - 16;
  __m256i pick = _mm256_setr_epi32(0, n, 2 * n, 3 * n, 4 * n - high, 5 * n - high, 6 * n - high, 7 * n - high);
  pick = _mm256_add_epi32(pick, _mm256_set1_epi32(c - 256));  // the upper three bytes select zero
  size_t i = 0;
  for (; i + 8 <= width; i += 8, in += 8 * n)
    emit(out, i, _mm256_shuffle_epi8(load_lanes(in, in + high), pick), scale, bias, dtype, stream);
  return i;
}

IMAGE_AVX2 size_t image_plane_avx2(const image_format *f, const uint8_t *in, uint8_t *out, size_t width,
                                   int channels, int channel, bool stream) {
  // Streaming pays only for whole cache lines.
  stream = stream && ((uintptr_t)out | width * (f->dtype == IMAGE_FLOAT32 ? 4 : 2)) % 64 == 0;
#define PLANE(dtype) \
  (stream ? plane(f, in, out, width, channels, channel, dtype, true) \
          : plane(f, in, out, width, channels, channel, dtype, false))
  if (f->dtype == IMAGE_FLOAT32) return PLANE(IMAGE_FLOAT32);
  if (f->dtype == IMAGE_FLOAT16) return PLANE(IMAGE_FLOAT16);
  return PLANE(IMAGE_BFLOAT16);
}

IMAGE_AVX2 void image_fence_avx2(void) { _mm_sfence(); }
#endif
