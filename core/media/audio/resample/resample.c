#include "resample.h"

#include "../planar/kernels.h"

enum { LANES = RESAMPLE_LANES, TOGETHER = 4 };

// Writes what lies at each distance from the start of a lane as one row. What lies beyond the input is zero.
INLINE void transpose(const float *restrict in, ptrdiff_t available, int spacing, int count, float *restrict rows) {
  if (available >= (ptrdiff_t)(LANES - 1) * spacing + count) {
    for (int i = 0; i < count; i++)
      for (int lane = 0; lane < LANES; lane++) rows[i * LANES + lane] = in[lane * spacing + i];
    return;
  }
  for (int i = 0; i < count; i++)
    for (int lane = 0; lane < LANES; lane++) rows[i * LANES + lane] = lane * spacing + i < available ? in[lane * spacing + i] : 0;
}

#define EACH_OUTPUT _Pragma("GCC unroll 8") for (int k = 0; k < TOGETHER; k++)
#define ADD_TAP(width) \
  for (int p = 0; p < PARTS; p++) sum[k][p] += w[k][row - first[k]] * *(const vector *)(rows + row * LANES + lane + p * width)

#define SUM_TAPS(width)                                                                                \
  do {                                                                                                 \
    typedef float vector __attribute__((vector_size(4 * width), aligned(4), may_alias));               \
    enum { PARTS = width == LANES ? 1 : 2 };                                                           \
    for (int lane = 0; lane < LANES; lane += PARTS * width) {                                          \
      vector sum[TOGETHER][PARTS] = {0};                                                               \
      EACH_OUTPUT for (ptrdiff_t row = first[k]; row < shared_from; row++) ADD_TAP(width);             \
      for (ptrdiff_t row = shared_from; row < shared_to; row++) EACH_OUTPUT ADD_TAP(width);            \
      EACH_OUTPUT for (ptrdiff_t row = shared_to; row < first[k] + taps; row++) ADD_TAP(width);        \
      EACH_OUTPUT for (int p = 0; p < PARTS; p++) *(vector *)(sums[k] + lane + p * width) = sum[k][p]; \
    }                                                                                                  \
  } while (0)

// Sums TOGETHER outputs of every lane, of which output k has the weights w[k] for the rows from first[k]. Most rows serve them
// all, and are loaded once. Each output is summed tap by tap, so the width of the vectors cannot change it.
INLINE void sum_taps(int kernels, int taps, const float *w[TOGETHER], const float *rows, const ptrdiff_t first[TOGETHER],
                     float sums[TOGETHER][LANES]) {
  ptrdiff_t shared_from = first[TOGETHER - 1], shared_to = first[0] + taps;
  if (kernels == AUDIO_AVX512)
    SUM_TAPS(16);
  else if (kernels == AUDIO_AVX2)
    SUM_TAPS(8);
  else
    SUM_TAPS(4);
}

// Cuts the signal into stretches of whole periods, and gives one to each lane. All lanes are then at the same phase, so they
// share each weight, and nothing is summed across a vector.
INLINE void resample_exactly(int kernels, resample_job j, const float *weights, const float *in, float *out, float *rows) {
  int lane_inputs = j.periods * j.down, lane_outputs = j.periods * j.up;
  int row_count = (j.phase + (int64_t)(lane_outputs - 1) * j.down) / j.up + j.taps, step = j.down / j.up, turn = j.down % j.up;
  for (ptrdiff_t read = 0, done = 0; done < j.outputs; read += LANES * lane_inputs, done += LANES * lane_outputs) {
    transpose(in + read, j.inputs - read, lane_inputs, row_count, rows);
    ptrdiff_t left = j.outputs - done;
    for (int i = 0, phase = j.phase, row = 0; i < lane_outputs && i < left; i += TOGETHER) {
      int count = lane_outputs - i < TOGETHER ? lane_outputs - i : TOGETHER;
      const float *w[TOGETHER];
      ptrdiff_t first[TOGETHER];
      for (int k = 0; k < TOGETHER; k++) {
        w[k] = weights + phase * j.taps, first[k] = k < count ? row : first[k - 1];
        row += step, phase += turn;
        if (phase >= j.up) phase -= j.up, row++;
      }
      float sums[TOGETHER][LANES];
      sum_taps(kernels, j.taps, w, rows, first, sums);
      if (count == TOGETHER && left >= LANES * lane_outputs) {
        for (int lane = 0; lane < LANES; lane++)
          for (int k = 0; k < TOGETHER; k++) out[done + lane * lane_outputs + i + k] = sums[k][lane];
        continue;
      }
      for (int lane = 0; lane < LANES; lane++)
        for (int k = 0, at = lane * lane_outputs + i; k < count && at < left; k++, at++) out[done + at] = sums[k][lane];
    }
  }
}

// For a ratio with too many phases to list: each output lies between two rows of weights.
INLINE void resample_between_phases(resample_job j, const float *weights, const float *in, float *out) {
  int64_t phase = j.phase;
  for (ptrdiff_t i = 0; i < j.outputs; i++) {
    const float *before = weights + phase * j.phases / j.up * j.taps, *after = before + j.taps;
    float fraction = (float)(phase * j.phases % j.up) / (float)j.up, sums[LANES] = {0};
    for (int t = 0; t < j.taps; t += LANES)
#pragma GCC unroll 1
      for (int k = 0; k < LANES; k++) sums[k] += in[t + k] * (before[t + k] + fraction * (after[t + k] - before[t + k]));
    for (int half = LANES / 2; half > 0; half /= 2)
      for (int k = 0; k < half; k++) sums[k] += sums[k + half];
    out[i] = sums[0];
    phase += j.down, in += phase / j.up, phase %= j.up;
  }
}

INLINE void resample(int kernels, resample_job job, const float *weights, const float *in, float *out, float *rows) {
  if (job.phases == job.up)
    resample_exactly(kernels, job, weights, in, out, rows);
  else
    resample_between_phases(job, weights, in, out);
}

KERNEL(void, resample, (resample_job job, const float *weights, const float *in, float *out, float *rows), (job, weights, in, out, rows))
