// The pass for samples of 16 bits: resample down, resample across, convert. It is all in integers, and is compiled
// twice, so that the compiler's vectors give the same bytes as its scalar code.
#include "wide_pass.h"

#include <string.h>

// Bits below a level that are kept between the two resamplings.
enum { FRACTION = 8, WHITE = 0xffff };

// A caller's image may lie at any address.
typedef uint16_t sample __attribute__((aligned(1), may_alias));
typedef uint32_t word __attribute__((aligned(1), may_alias));

IMAGE_INLINE int32_t weight_of(const int16_t *weights, int tap) { return weights[(tap & ~1) * 8 + (tap & 1)]; }
IMAGE_INLINE const sample *source_row(const image_pass *p, int y) { return (const sample *)(p->src + y * p->src_stride); }

IMAGE_INLINE void down(const image_pass *p, int y, int64_t *restrict sums, int32_t *restrict line) {
  size_t count = (size_t)p->src_width * p->channels;
  if (!p->y.taps) {
    const sample *in = source_row(p, y);
    for (size_t i = 0; i < count; i++) line[i] = in[i] << FRACTION;
    return;
  }
  int shift = p->y.shift - FRACTION;
  memset(sums, 0, count * sizeof *sums);
  for (int t = 0; t < p->y.taps; t++) {
    int32_t weight = weight_of(image_weights(&p->y, y), t);
    if (!weight) continue;  // its row may not exist
    const sample *in = source_row(p, p->y.start[y] + t);
    for (size_t i = 0; i < count; i++) sums[i] += weight * in[i];
  }
  for (size_t i = 0; i < count; i++) line[i] = (uint64_t)(sums[i] + (1 << (shift - 1))) >> shift;
}

IMAGE_INLINE uint16_t to_level(int64_t sum, int shift) {
  sum = (sum + (1ll << (shift - 1))) >> shift;
  return sum < 0 ? 0 : sum > WHITE ? WHITE : sum;
}

IMAGE_INLINE void across(const image_pass *p, const int32_t *restrict line, sample *restrict out, const size_t channels) {
  const image_axis x = p->x;
  if (!x.taps) {
    for (size_t i = 0; i < p->width * channels; i++) out[i] = to_level(line[i], FRACTION);
    return;
  }
  for (int i = 0; i < p->width; i++) {
    for (size_t c = 0; c < channels; c++) {
      const int16_t *w = image_weights(&x, i);
      const int32_t *in = line + x.start[i] * channels + c;
      int64_t sum = 0;
      for (int t = 0; t < x.taps; t += 2, w += 16, in += 2 * channels) {
        sum += (int64_t)w[0] * in[0] + (int64_t)w[1] * in[channels];
        __asm__("" : "+r"(in));  // vectorising a loop of two or three turns only slows it
      }
      *out++ = to_level(sum, x.shift + FRACTION);
    }
  }
}

IMAGE_INLINE void convert(const image_pass *p, int y, const sample *row) {
  const image_format *f = &p->format;
  size_t width = p->width, channels = p->channels, size = f->dtype == IMAGE_FLOAT32 ? 4 : 2, step = f->planar ? 1 : channels;
  for (size_t c = 0; c < channels; c++) {
    const uint32_t *table = f->table + (f->tables > 1 ? c * (WHITE + 1) : 0);
    uint8_t *out = f->planar ? p->dst + (c * p->height + y) * width * size : p->dst + y * p->dst_stride + c * size;
    if (size == 4) for (size_t i = 0; i < width; i++) ((word *)out)[i * step] = table[row[i * channels + c]];
    else for (size_t i = 0; i < width; i++) ((sample *)out)[i * step] = table[row[i * channels + c]];
  }
}

IMAGE_INLINE void run(const image_pass *p) {
  size_t count = (size_t)(p->src_width + p->x.taps) * p->channels;
  int64_t *sums = (int64_t *)(p->work + -(uintptr_t)p->work % 32);
  int32_t *line = (int32_t *)(sums + count);
  sample *resampled = (sample *)(line + count);
  for (int y = 0; y < p->height; y++) {
    const sample *row = resampled;
    if (p->x.taps || p->y.taps) {
      down(p, y, sums, line);
      if (p->channels == 1) across(p, line, resampled, 1);
      else across(p, line, resampled, p->channels);
    } else {
      row = source_row(p, y);
    }
    int to = p->upside_down ? p->height - 1 - y : y;
    if (p->format.table) convert(p, to, row);
    else memcpy(p->dst + to * p->dst_stride, row, sizeof *row * p->width * p->channels);
  }
}

#ifdef IMAGE_X86
IMAGE_AVX2 static void run_avx2(const image_pass *p) { run(p); }
#endif

void image_run_wide_pass(image_pass pass) {
#ifdef IMAGE_X86
  if (pass.vectors) return run_avx2(&pass);
#endif
  run(&pass);
}
