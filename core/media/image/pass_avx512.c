// The pass for colour images with AVX-512. It gives the same bytes as the loops in pass.c.
//
// Each source row is split into its channels, so that a vector has 16 pixels of one, and every channel shares the
// weights. A resampled value stays in its double word, paired with the value above it, as the next product wants it.
#include "native.h"

#ifdef IMAGE_X86
#include <immintrin.h>
#include <string.h>

#define KERNEL IMAGE_AVX512 IMAGE_INLINE

enum { CHANNELS = 3, GROUP = 16 };

// A group of outputs reads 64 of the source's pixels, from first on. Its first two taps are the neighbours among those.
typedef struct {
  __m512i neighbours;
  size_t first;
  __m512i weights[];
} group_plan;

// The parts of image_pass.planar_work.
typedef struct {
  int groups;
  size_t plan_bytes, plane_bytes;
  uint8_t *plans, *planes;
  __m512i *ring;    // y.taps rows, of CHANNELS vectors for each group
  bool overshoots;  // some weight is negative, so that a sum may lie outside a byte's range
} planar_work;

IMAGE_INLINE planar_work divide_work(const image_pass *p) {
  planar_work w = {.groups = (p->width + GROUP - 1) / GROUP, .plane_bytes = (p->src_width + p->x.taps + 127) / 64 * 64};
  w.plan_bytes = sizeof(group_plan) + p->x.taps / 2 * sizeof(__m512i);
  w.plans = p->planar_work + -(uintptr_t)p->planar_work % 64;
  w.planes = w.plans + w.groups * w.plan_bytes;
  w.ring = (__m512i *)(w.planes + CHANNELS * w.plane_bytes);
  return w;
}

size_t image_planar_work_bytes(int src_width, int width, int x_taps, int y_taps) {
  size_t groups = (width + GROUP - 1) / GROUP;
  return 64 + groups * (sizeof(group_plan) + (x_taps / 2 + CHANNELS * y_taps) * 64) +
         CHANNELS * (src_width + x_taps + 127);
}

KERNEL __mmask16 outputs_from(int x, int width) { return _bzhi_u32(0xffff, width - x < GROUP ? width - x : GROUP); }

// Returns false if the outputs of some group lie too far apart in the source.
KERNEL bool plan_groups(const image_pass *p, planar_work *w) {
  __m512i signs = _mm512_setzero_si512();
  for (int x = 0; x < p->width; x += GROUP) {
    group_plan *plan = (group_plan *)(w->plans + x / GROUP * w->plan_bytes);
    __mmask16 present = outputs_from(x, p->width);
    __m512i start = _mm512_maskz_loadu_epi32(present, p->x.start + x);
    plan->first = _mm512_mask_reduce_min_epi32(present, start);
    start = _mm512_maskz_sub_epi32(present, start, _mm512_set1_epi32(plan->first));
    if (_mm512_cmpge_epi32_mask(start, _mm512_set1_epi32(65 - p->x.taps))) return false;
    plan->neighbours = _mm512_or_si512(start, _mm512_slli_epi32(_mm512_add_epi32(start, _mm512_set1_epi32(1)), 16));
    for (int t = 0; t < p->x.taps; t += 2) {
      __m256i low = _mm256_loadu_si256((const void *)(image_weights(&p->x, x) + 8 * t)), high = _mm256_setzero_si256();
      if (present >> 8) high = _mm256_loadu_si256((const void *)(image_weights(&p->x, x + 8) + 8 * t));
      plan->weights[t / 2] = _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
      signs = _mm512_or_si512(signs, plan->weights[t / 2]);
    }
  }
  int16_t down_signs = 0;
  for (int i = 0; i < (p->height + 7) / 8 * 8 * p->y.taps; i++) down_signs |= p->y.weights[i];
  w->overshoots = down_signs < 0 || _mm512_movepi16_mask(signs);
  return true;
}

KERNEL __m512i counting(void) {
  const uint64_t first = 0x0706050403020100, step = 0x0808080808080808;
  return _mm512_add_epi64(_mm512_set1_epi64(first),
                          _mm512_setr_epi64(0, step, 2 * step, 3 * step, 4 * step, 5 * step, 6 * step, 7 * step));
}

KERNEL __m512i load_part(const uint8_t *in, ptrdiff_t at, ptrdiff_t end) {
  if (at + 64 <= end) return _mm512_loadu_si512(in + at);
  return at < end ? _mm512_maskz_loadu_epi8(_bzhi_u64(-1, end - at), in + at) : _mm512_setzero_si512();
}

// In three vectors of pixels, no place holds the same channel twice. So blending them gathers a channel, out of order.
KERNEL void split(const uint8_t *in, size_t stride, int width, const planar_work *w) {
  const uint64_t thirds[CHANNELS] = {0x9249249249249249, 0x2492492492492492, 0x4924924924924924};
  const __m512i tripled = _mm512_add_epi8(counting(), _mm512_add_epi8(counting(), counting()));
  for (ptrdiff_t x = 0; x < width; x += 64) {
    __m512i v[CHANNELS];
    for (int i = 0; i < CHANNELS; i++) v[i] = load_part(in, CHANNELS * x + 64 * i, (ptrdiff_t)CHANNELS * width);
    for (int i = 0; i < CHANNELS; i++) __builtin_prefetch(in + stride + CHANNELS * x + 64 * i);
    for (int c = 0; c < CHANNELS; c++) {
      __m512i channel =
          _mm512_mask_mov_epi8(_mm512_mask_mov_epi8(v[0], thirds[(c + 2) % 3], v[1]), thirds[(c + 1) % 3], v[2]);
      __m512i order = _mm512_add_epi8(tripled, _mm512_set1_epi8(c));
      _mm512_store_si512(w->planes + c * w->plane_bytes + x, _mm512_permutexvar_epi8(order, channel));
    }
  }
}

KERNEL __m512i to_byte(__m512i sum, __m512i shift, const bool overshoots) {
  sum = _mm512_srav_epi32(sum, shift);
  return overshoots ? _mm512_min_epi32(_mm512_max_epi32(sum, _mm512_setzero_si512()), _mm512_set1_epi32(255)) : sum;
}

KERNEL void across(const image_pass *p, planar_work w, const __m512i *above, __m512i *out, const int taps,
                   const bool overshoots) {
  const __m512i half = _mm512_set1_epi32(1 << (p->x.shift - 1)), shift = _mm512_set1_epi32(p->x.shift);
  for (int g = 0; g < w.groups; g++, above += CHANNELS, out += CHANNELS) {
    const group_plan *plan = (const group_plan *)(w.plans + g * w.plan_bytes);
    __m512i sums[CHANNELS] = {half, half, half}, pixels[CHANNELS], neighbours = plan->neighbours;
    for (int c = 0; c < CHANNELS; c++) pixels[c] = _mm512_loadu_si512(w.planes + c * w.plane_bytes + plan->first);
    for (int t = 0; t < taps; t += 2, neighbours = _mm512_add_epi16(neighbours, _mm512_set1_epi16(2)))
      for (int c = 0; c < CHANNELS; c++) {
        __m512i pairs = _mm512_maskz_permutexvar_epi8(0x5555555555555555, neighbours, pixels[c]);
        sums[c] = _mm512_dpwssd_epi32(sums[c], pairs, plan->weights[t / 2]);
      }
    for (int c = 0; c < CHANNELS; c++) out[c] = _mm512_shrdi_epi32(above[c], to_byte(sums[c], shift, overshoots), 16);
  }
}

// The product is rounded before the sum, as it is in the table.
KERNEL __m512 normalise(__m512i value, float scale, float bias) {
  __m512 product = _mm512_mul_ps(_mm512_cvtepi32_ps(value), _mm512_set1_ps(scale));
  __asm__("" : "+v"(product));
  return _mm512_add_ps(product, _mm512_set1_ps(bias));
}

KERNEL void store_pixels(uint8_t *out, const __m512i values[CHANNELS]) {
  __m512i pixels =
      _mm512_ternarylogic_epi32(values[0], _mm512_slli_epi32(values[1], 8), _mm512_slli_epi32(values[2], 16), 0xfe);
  _mm512_storeu_si512(out, _mm512_permutexvar_epi8(_mm512_maskz_compress_epi8(0x7777777777777777, counting()), pixels));
}

// Planes of float32 are written at once. Any other format is converted from a line of pixels.
KERNEL void down(const image_pass *p, planar_work w, int y, const int taps, const bool overshoots) {
  const __m512i half = _mm512_set1_epi32(1 << (p->y.shift - 1)), shift = _mm512_set1_epi32(p->y.shift);
  const __m512i *rows[IMAGE_PLANAR_TAPS / 2];
  int32_t weights[IMAGE_PLANAR_TAPS / 2];
  for (int t = 0; t < taps; t += 2) {
    rows[t / 2] = w.ring + (size_t)((unsigned)(p->y.start[y] + t + 1) % taps) * w.groups * CHANNELS;
    memcpy(&weights[t / 2], image_weights(&p->y, y) + 8 * t, 4);
  }
  const int width = p->width, place = p->upside_down ? p->height - 1 - y : y;
  const size_t plane = (size_t)width * p->height;
  const bool direct = p->format.dtype == IMAGE_FLOAT32 && p->format.planar;
  const bool stream = CHANNELS * plane * 4 >= IMAGE_STREAM_BYTES && ((uintptr_t)p->dst | width * 4) % 64 == 0;
  float scale[CHANNELS] = {0}, bias[CHANNELS] = {0};
  if (direct) memcpy(scale, p->format.scale, sizeof scale), memcpy(bias, p->format.bias, sizeof bias);
  uint8_t *line = p->work, *dst = p->dst;
  for (int x = 0; x < width; x += GROUP) {
    __m512i values[CHANNELS] = {half, half, half};
    for (int t = 0; t < taps / 2; t++)
      for (int c = 0; c < CHANNELS; c++)
        values[c] = _mm512_dpwssd_epi32(values[c], rows[t][x / GROUP * CHANNELS + c], _mm512_set1_epi32(weights[t]));
    for (int c = 0; c < CHANNELS; c++) values[c] = to_byte(values[c], shift, overshoots);
    if (!direct) store_pixels(line + x * CHANNELS, values);
    for (int c = 0; direct && c < CHANNELS; c++) {
      void *out = dst + 4 * (c * plane + (size_t)place * width + x);
      if (stream) _mm512_stream_ps(out, normalise(values[c], scale[c], bias[c]));
      else _mm512_mask_storeu_ps(out, outputs_from(x, width), normalise(values[c], scale[c], bias[c]));
    }
  }
  if (!direct) image_convert_row(p, place, line);
}

// Source row r is in the high words of slot r % taps of the ring, over row r - 1. A row past the last has weight zero.
IMAGE_AVX512 bool image_run_pass_avx512(const image_pass *p) {
  planar_work w = divide_work(p);
  if (!plan_groups(p, &w)) return false;
  size_t row = (size_t)w.groups * CHANNELS;
  for (int y = 0, next = 0, taps = p->y.taps; y < p->height; y++) {
    if (next < p->y.start[y]) next = p->y.start[y];
    for (; next < p->y.start[y] + taps; next++) {
      if (next < p->src_height) split(p->src + next * p->src_stride, p->src_stride, p->src_width, &w);
      int slot = next % taps;
      __m512i *out = w.ring + slot * row, *above = w.ring + (slot ? slot - 1 : taps - 1) * row;
      if (w.overshoots) across(p, w, above, out, p->x.taps, true);
      else if (p->x.taps == 2) across(p, w, above, out, 2, false);
      else if (p->x.taps == 4) across(p, w, above, out, 4, false);
      else across(p, w, above, out, p->x.taps, false);
    }
    if (w.overshoots) down(p, w, y, taps, true);
    else if (taps == 2) down(p, w, y, 2, false);
    else if (taps == 4) down(p, w, y, 4, false);
    else down(p, w, y, taps, false);
  }
  _mm_sfence();
  return true;
}
#else
size_t image_planar_work_bytes(int src_width, int width, int x_taps, int y_taps) { return 0; }
#endif
