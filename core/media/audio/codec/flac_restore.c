// Turns a batch's residuals into samples, and those into floats. Sums wrap, so that no file can make them undefined.

// Prediction must add the latest sample's term last, since the next sample waits for it.
#ifndef __clang__
#pragma GCC optimize("no-tree-reassoc")
#endif

#include "flac.h"

enum { LANES = FLAC_LANES };

typedef uint32_t lanes __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t signed_lanes __attribute__((vector_size(4 * LANES)));

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (lanes){__VA_ARGS__})
#endif
#define UNROLL _Pragma("GCC unroll 32")
#define UNFOLD(x) ((x) >> 1 ^ -((x) & 1))
#define SHIFT_DOWN(x, bits) ((lanes)((signed_lanes)(x) >> (bits)))

#ifdef __aarch64__
#include <arm_neon.h>

// GCC would shuffle vectors of two registers one value at a time. So each quarter is turned by itself.
INLINE void transpose(lanes v[LANES]) {
  uint32x4_t in[LANES][2], out[LANES][2];
  memcpy(in, v, sizeof in);
  UNROLL for (int quarter = 0; quarter < 4; quarter++) {
    int row = quarter / 2, half = quarter % 2;
    uint32x4x2_t even = vzipq_u32(in[4 * row][half], in[4 * row + 2][half]);
    uint32x4x2_t odd = vzipq_u32(in[4 * row + 1][half], in[4 * row + 3][half]);
    UNROLL for (int i = 0; i < 4; i++) out[4 * half + i][row] = vzipq_u32(even.val[i / 2], odd.val[i / 2]).val[i % 2];
  }
  memcpy(v, out, sizeof out);
}
#else
INLINE void transpose(lanes v[LANES]) {
  lanes a[LANES], b[LANES];
  UNROLL for (int i = 0; i < LANES; i += 2) {
    a[i] = SHUFFLE(v[i], v[i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
    a[i + 1] = SHUFFLE(v[i], v[i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
  }
  UNROLL for (int i = 0; i < LANES; i += 2) {
    int from = i / 4 * 4 + i / 2 % 2;
    b[i] = SHUFFLE(a[from], a[from + 2], 0, 1, 8, 9, 4, 5, 12, 13);
    b[i + 1] = SHUFFLE(a[from], a[from + 2], 2, 3, 10, 11, 6, 7, 14, 15);
  }
  UNROLL for (int i = 0; i < 4; i++) {
    v[i] = SHUFFLE(b[i], b[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
    v[i + 4] = SHUFFLE(b[i], b[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
  }
}
#endif

// Restores the first samples of one lane, with sums of 64 bits. This defines what the vectors must give.
INLINE void predict_serially(const flac_predictor *p, int32_t *row, int count) {
  for (int i = 0; i < count; i++) {
    int64_t sum = 0;
    for (int j = 0; j < p->order && i >= p->order; j++) sum += (int64_t)p->coefficients[j] * row[i - 1 - j];
    row[i] = (uint32_t)(sum >> p->shift) + UNFOLD((uint32_t)row[i]);
  }
}

// Where a sum could overflow 32 bits, the samples' low bits and their high bits are summed apart.
enum { LOW_BITS = 12 };

// Restores all lanes from sample start on. order, which is at least each lane's own, and split are constants.
INLINE void predict_lanes(const flac_batch *b, int32_t *rows, int start, int length, int order, bool split) {
  lanes coefficients[FLAC_MAX_ORDER], samples[FLAC_MAX_ORDER + LANES];
  signed_lanes shift;
  for (int lane = 0; lane < LANES; lane++) {
    int own = lane < b->lanes ? lane : 0;
    shift[lane] = b->predictors[own].shift;
    for (int j = 0; j < order; j++)
      coefficients[j][lane] = b->predictors[own].coefficients[j], samples[j][lane] = rows[own * b->stride + start - order + j];
  }
  uint32_t low_mask = split ? (1 << LOW_BITS) - 1 : UINT32_MAX;
  signed_lanes down = (shift - LOW_BITS) & (shift > LOW_BITS), up = (LOW_BITS - shift) & (shift < LOW_BITS);
  for (ptrdiff_t at = start, stride = b->stride; at < length; at += LANES) {
    lanes tile[LANES];
    UNROLL for (int lane = 0; lane < LANES; lane++) tile[lane] = *(lanes *)(rows + lane * stride + at);
    transpose(tile);
    UNROLL for (int i = 0; i < LANES; i++) {
      lanes low = {0}, high = {0};
      for (int j = order - 1; j >= 0; j--) {
        lanes earlier = samples[order + i - 1 - j];
        low += coefficients[j] * (earlier & low_mask);
        high += coefficients[j] * SHIFT_DOWN(earlier, LOW_BITS);
      }
      lanes prediction = SHIFT_DOWN(low & low_mask, shift);
      if (split) prediction += SHIFT_DOWN(high + SHIFT_DOWN(low, LOW_BITS), down) << (lanes)up;
      samples[order + i] = tile[i] = prediction + UNFOLD(tile[i]);
    }
    UNROLL for (int j = 0; j < order; j++) samples[j] = samples[j + LANES];
    transpose(tile);
    UNROLL for (int lane = 0; lane < LANES; lane++) *(lanes *)(rows + lane * stride + at) = tile[lane];
  }
}

INLINE void predict(int kernels, const flac_batch *b, int32_t *rows) {
  int order = 0, length = 0;
  bool split = false, serial = false;
#ifdef __x86_64__
  serial = kernels == AUDIO_PORTABLE;  // SSE2 can neither multiply nor shift each lane.
#endif
  for (int lane = 0; lane < b->lanes; lane++) {
    const flac_predictor *p = &b->predictors[lane];
    int64_t gain = 0;
    for (int j = 0; j < p->order; j++) gain += __builtin_abs(p->coefficients[j]);
    split |= gain << (p->bits - 1) > INT32_MAX;
    serial |= (gain << (p->bits - 1) >> LOW_BITS) + gain > INT32_MAX || gain << LOW_BITS > INT32_MAX;
    order = p->order > order ? p->order : order;
    length = b->frames[lane].length > length ? b->frames[lane].length : length;
  }
  int start = order <= 8 ? 8 : order <= 12 ? 16 : FLAC_MAX_ORDER;
  serial |= length <= start;
  for (int lane = 0; lane < b->lanes; lane++) {
    int own = b->frames[lane].length;
    predict_serially(&b->predictors[lane], rows + lane * b->stride, serial || own < start ? own : start);
  }
#define PREDICT(order) (split ? predict_lanes(b, rows, start, length, order, true) : predict_lanes(b, rows, start, length, order, false))
  if (!serial) order <= 8 ? PREDICT(8) : order <= 12 ? PREDICT(12) : predict_lanes(b, rows, start, length, FLAC_MAX_ORDER, true);
}

// Makes left and right of a pair that has a side channel.
INLINE void separate_pair(int assignment, uint32_t *restrict x, int x_wasted, uint32_t *restrict y, int y_wasted, size_t count) {
  for (size_t i = 0; i < count; i++) {
    uint32_t a = x[i] << x_wasted, b = y[i] << y_wasted;
    uint32_t left = assignment == FLAC_LEFT_SIDE ? a : assignment == FLAC_SIDE_RIGHT ? a + b : a + ((int32_t)b >> 1) + (b & 1);
    x[i] = left, y[i] = assignment == FLAC_SIDE_RIGHT ? b : left - b;
  }
}

INLINE void write_frame(const flac_batch *b, int lane, int32_t *rows, size_t count, float *restrict out, size_t stride, bool mean) {
  const flac_predictor *p = &b->predictors[lane];
  int assignment = b->frames[lane].assignment;
  bool paired = assignment >= FLAC_LEFT_SIDE;
  if (paired) separate_pair(assignment, (uint32_t *)rows, p[0].wasted, (uint32_t *)rows + b->stride, p[1].wasted, count);
  for (int c = 0; c < b->channels; c++) {
    const int32_t *restrict row = rows + c * b->stride;
    float scale = (float)(1ull << (paired ? 0 : p[c].wasted)) / (float)(1ull << (b->bits - 1));
    if (mean && c > 0)
      for (size_t i = 0; i < count; i++) out[i] += row[i] * scale;
    else
      for (size_t i = 0; i < count; i++) out[c * stride + i] = row[i] * scale;
  }
  if (mean && b->channels > 1)
    for (size_t i = 0; i < count; i++) out[i] /= b->channels;
}

INLINE void flac_restore(int kernels, const flac_batch *b, int32_t *rows, size_t skip, size_t count, float *out, size_t stride, bool mean) {
  predict(kernels, b, rows);
  for (int lane = 0; lane < b->lanes; lane += b->channels, skip = 0) {
    size_t n = b->frames[lane].length - skip < count ? b->frames[lane].length - skip : count;
    write_frame(b, lane, rows + lane * b->stride + skip, n, out, stride, mean);
    out += n, count -= n;
  }
}

NARROW_KERNEL(void, flac_restore, (const flac_batch *b, int32_t *rows, size_t skip, size_t count, float *out, size_t stride, bool mean),
              (b, rows, skip, count, out, stride, mean))
