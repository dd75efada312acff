// AVX2 twins of the loops in warp.c. They give the same bytes.
#include "warp.h"

#ifdef IMGPROC_X86
#include <string.h>

#define KERNEL AVX2 INLINE

// Eight places along one axis. Each is split in two, since it does not fit a lane.
typedef struct {
  __m256i whole, fraction;
} places;

KERNEL places split(int64_t start, int64_t step) {
  __m256i even = _mm256_setr_epi64x(start, start + 2 * step, start + 4 * step, start + 6 * step);
  __m256i odd = _mm256_add_epi64(even, _mm256_set1_epi64x(step));
  __m256i low = _mm256_blend_epi32(even, _mm256_slli_epi64(odd, 32), 0xaa);
  return (places){
      _mm256_blend_epi32(_mm256_srli_epi64(even, FRACTION_BITS), _mm256_slli_epi64(odd, 32 - FRACTION_BITS), 0xaa),
      _mm256_and_si256(low, _mm256_set1_epi32(PIXEL - 1))};
}

KERNEL places add(places a, places b) {
  __m256i sum = _mm256_add_epi32(a.fraction, b.fraction);
  return (places){_mm256_add_epi32(_mm256_add_epi32(a.whole, b.whole), _mm256_srli_epi32(sum, FRACTION_BITS)),
                  _mm256_and_si256(sum, _mm256_set1_epi32(PIXEL - 1))};
}

// Vectors find where the pixels lie, and plain loads fetch them. Gathers take twice as long on some processors.
KERNEL int pick(const imgproc_image *src, run r, const size_t n) {
  enum { STRETCH = 128 };
  const uint8_t *pixels = src->data;
  const __m256i stride = _mm256_set1_epi32(src->stride), channels = _mm256_set1_epi32(n);
  const places step_x = split(8 * r.step_x, 0), step_y = split(8 * r.step_y, 0);
  places x = split(r.x, r.step_x), y = split(r.y, r.step_y);
  int done = 0;
  while (done + 8 <= r.count) {
    uint32_t offsets[STRETCH];
    int count = clamp((r.count - done) & ~7, 0, STRETCH);
    for (int i = 0; i < count; i += 8, x = add(x, step_x), y = add(y, step_y))
      store(offsets + i, _mm256_add_epi32(_mm256_mullo_epi32(y.whole, stride), _mm256_mullo_epi32(x.whole, channels)));
#pragma GCC unroll 8
    for (int i = 0; i < count; i++, r.out += n) memcpy(r.out, pixels + offsets[i], n == 3 ? 4 : n);
    done += count;
  }
  return done;
}

AVX2 int imgproc_pick_avx2(const imgproc_image *src, run r) {
  if (r.count < 8) return 0;  // Then eight steps might overflow.
  int n = src->channels;
  return n == 3 ? pick(src, r, 3) : n == 1 ? pick(src, r, 1) : n == 4 ? pick(src, r, 4) : pick(src, r, 2);
}

KERNEL __m256i load_lanes(const void *low, const void *high) {
  return _mm256_inserti128_si256(_mm256_castsi128_si256(_mm_loadu_si128(low)), _mm_loadu_si128(high), 1);
}

// Fills the low lane with the two weights at low, and the high lane with those at high.
KERNEL __m256i weight_pairs(const int16_t *low, const int16_t *high) {
  int32_t a, b;
  memcpy(&a, low, 4), memcpy(&b, high, 4);
  return _mm256_blend_epi32(_mm256_set1_epi32(a), _mm256_set1_epi32(b), 0xf0);
}

// A shuffle that widens taps t and t + 1 of each channel into a pair of 16-bit values.
KERNEL __m256i tap_pairs(int n, int t) {
  int a = t * n, b = a + n;
  return _mm256_broadcastsi128_si256(
      _mm_setr_epi8(a, -1, b, -1, a + 1, -1, b + 1, -1, a + 2, -1, b + 2, -1, a + 3, -1, b + 3, -1));
}

// Two pixels at a time, one in each lane. A load brings all the taps of one row.
KERNEL int interpolate(const imgproc_warp_job *job, run r, const size_t n, const int taps) {
  const uint8_t *pixels = job->src.data;
  const int16_t *weights = job->weights;
  const size_t stride = job->src.stride;
  const __m256i near = tap_pairs(n, 0), far = tap_pairs(n, 2);
  int64_t x = r.x - reach(taps), y = r.y - reach(taps);
  int i = 0;
  for (; i + 2 <= r.count; i += 2, x += 2 * r.step_x, y += 2 * r.step_y) {
    int64_t x2 = x + r.step_x, y2 = y + r.step_y;
    const uint8_t *a = pixels + whole(y) * stride + whole(x) * n, *b = pixels + whole(y2) * stride + whole(x2) * n;
    const int16_t *across_a = weights + phase(x) * taps, *across_b = weights + phase(x2) * taps;
    const int16_t *down_a = weights + phase(y) * taps, *down_b = weights + phase(y2) * taps;
    __m256i lines[4], sum = _mm256_set1_epi32(1 << (DOWN_SHIFT - 1));
    for (int t = 0; t < taps; t++) {
      __m256i v = load_lanes(a + t * stride, b + t * stride);
      lines[t] = _mm256_madd_epi16(_mm256_shuffle_epi8(v, near), weight_pairs(across_a, across_b));
      if (taps == 2) continue;
      __m256i rest = _mm256_madd_epi16(_mm256_shuffle_epi8(v, far), weight_pairs(across_a + 2, across_b + 2));
      lines[t] = _mm256_add_epi32(lines[t], rest);
    }
    for (int t = 0; t < taps; t += 2) {
      __m256i pairs = _mm256_blend_epi16(_mm256_srli_epi32(lines[t], ACROSS_SHIFT),
                                         _mm256_slli_epi32(lines[t + 1], 16 - ACROSS_SHIFT), 0xaa);
      sum = _mm256_add_epi32(sum, _mm256_madd_epi16(pairs, weight_pairs(down_a + t, down_b + t)));
    }
    sum = _mm256_srai_epi32(sum, DOWN_SHIFT);
    __m128i words = _mm_packs_epi32(_mm256_castsi256_si128(sum), _mm256_extracti128_si256(sum, 1));
    uint64_t both = _mm_cvtsi128_si64(_mm_packus_epi16(words, words));
    uint32_t first = both, second = both >> 32;
    memcpy(r.out + i * n, &first, 4), memcpy(r.out + (i + 1) * n, &second, 4);
  }
  return i;
}

AVX2 int imgproc_interpolate_avx2(const imgproc_warp_job *job, run r) {
  int n = job->src.channels;
  if (job->taps == 2) return n == 3 ? interpolate(job, r, 3, 2) : interpolate(job, r, n, 2);
  return n == 3 ? interpolate(job, r, 3, 4) : interpolate(job, r, n, 4);
}
#endif
