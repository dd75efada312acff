// The NEON twin of the interpolation in warp.c. It gives the same bytes.
#include <string.h>

#include "warp.h"

// A shuffle that widens the channels of tap t into its low half, and those of the next tap into its high half.
INLINE uint8x16_t two_taps(uint8_t n, uint8_t t) {
  uint8_t a = t * n, b = a + n;
  return (uint8x16_t){a, 255, a + 1, 255, a + 2, 255, a + 3, 255, b, 255, b + 1, 255, b + 2, 255, b + 3, 255};
}

INLINE int16x4_t load_weights(const int16_t *from, const int taps) {
  uint64_t weights = 0;
  memcpy(&weights, from, taps * sizeof *from);
  return vcreate_s16(weights);
}

// Sums the taps of one row, which one load brings.
INLINE int16x4_t sum_across(const uint8_t *row, int16x4_t weights, size_t n, const int taps) {
  uint8x16_t bytes = vld1q_u8(row);
  int16x8_t near = (int16x8_t)vqtbl1q_u8(bytes, two_taps(n, 0)), far = (int16x8_t)vqtbl1q_u8(bytes, two_taps(n, 2));
  int32x4_t sum = vmlal_high_lane_s16(vmull_lane_s16(vget_low_s16(near), weights, 0), near, weights, 1);
  if (taps == 4) sum = vmlal_high_lane_s16(vmlal_lane_s16(sum, vget_low_s16(far), weights, 2), far, weights, 3);
  return vshrn_n_s32(sum, ACROSS_SHIFT);
}

// One pixel at a time, with a channel in each lane.
INLINE int interpolate(const imgproc_warp_job *job, run r, const size_t n, const int taps) {
  const uint8_t *pixels = job->src.data;
  const int16_t *weights = job->weights;
  const size_t stride = job->src.stride;
  int64_t x = r.x - reach(taps), y = r.y - reach(taps);
  for (int i = 0; i < r.count; i++, x += r.step_x, y += r.step_y) {
    const uint8_t *first = pixels + whole(y) * stride + whole(x) * n;
    int16x4_t across = load_weights(weights + phase(x) * taps, taps), down = load_weights(weights + phase(y) * taps, taps);
    int32x4_t sum = vdupq_n_s32(0);
#define ADD_ROW(t) sum = vmlal_lane_s16(sum, sum_across(first + t * stride, across, n, taps), down, t)
    ADD_ROW(0), ADD_ROW(1);
    if (taps == 4) ADD_ROW(2), ADD_ROW(3);
    uint16x4_t levels = vqmovun_s32(vrshrq_n_s32(sum, DOWN_SHIFT));
    uint32_t pixel = vget_lane_u32((uint32x2_t)vqmovn_u16(vcombine_u16(levels, levels)), 0);
    memcpy(r.out + i * n, &pixel, 4);
  }
  return r.count;
}

int imgproc_interpolate_neon(const imgproc_warp_job *job, run r) {
  int n = job->src.channels;
  if (job->taps == 2) return n == 3 ? interpolate(job, r, 3, 2) : interpolate(job, r, n, 2);
  return n == 3 ? interpolate(job, r, 3, 4) : interpolate(job, r, n, 4);
}
