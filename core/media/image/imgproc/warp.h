// What the scalar and the vector warps share.
#ifndef IMGPROC_WARP_H
#define IMGPROC_WARP_H

#include "native.h"

// Places in the source are in fixed point, so that stepping along a row adds no error that depends on the kernel.
enum { FRACTION_BITS = 31 };
#define PIXEL ((int64_t)1 << FRACTION_BITS)

// The bits that are dropped from a sum across, so that it fits 16 bits, and then from the sum down.
enum { ACROSS_SHIFT = 8, DOWN_SHIFT = 2 * IMGPROC_WEIGHT_BITS - ACROSS_SHIFT };

// A run is count neighbouring pixels of the result. The first comes from (x, y), and each next one from a step further.
typedef struct {
  uint8_t *out;
  int count;
  int64_t x, y, step_x, step_y;
} run;

INLINE int whole(int64_t place) { return place >> FRACTION_BITS; }

// Which of a filter's sets of weights lies nearest to a place.
INLINE size_t phase(int64_t place) {
  enum { DROPPED = FRACTION_BITS - IMGPROC_PHASE_BITS };
  return ((place & (PIXEL - 1)) + (1 << (DROPPED - 1))) >> DROPPED;
}

// Moved back by this, a place lies in the first pixel that its filter reads.
INLINE int64_t reach(int taps) { return (taps - 1) * (PIXEL / 2); }

// These take up to 4 channels, and runs whose filters stay within the source. They return how many pixels they did,
// and may write up to 3 bytes past them.
int imgproc_pick_avx2(const imgproc_image *src, run r);
int imgproc_interpolate_avx2(const imgproc_warp_job *job, run r);
int imgproc_interpolate_neon(const imgproc_warp_job *job, run r);

#endif
