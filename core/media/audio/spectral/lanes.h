// Vectors of LANES floats. The file that includes this defines LANES, TARGET, SQRT and MAX.
//
// Each lane holds another frame, and no arithmetic crosses lanes or fuses a product with a sum. So every width gives
// the same bytes.
#include <math.h>
#include <string.h>

#ifdef __clang__ // GCC takes this from -std=c11.
#pragma STDC FP_CONTRACT OFF
#endif

#define INLINE TARGET static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

typedef float vec __attribute__((vector_size(4 * LANES), may_alias));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));

INLINE vec splat(float x) { return x - (vec){0}; }
INLINE vec choose(ivec mask, vec yes, vec no) { return (vec)((mask & (ivec)yes) | (~mask & (ivec)no)); }

// at_least keeps an x that is NaN.
INLINE vec at_least(vec x, vec least) { return MAX(least, x); }

INLINE vec load(const float *from) {
  vec v;
  memcpy(&v, from, sizeof v);
  return v;
}

// store writes the first n lanes, or all if there are fewer.
INLINE void store(float *to, vec v, int64_t n) {
  if (n >= LANES) {
    memcpy(to, &v, sizeof v);
  } else {
    float lanes[LANES];
    memcpy(lanes, &v, sizeof v);
    for (int i = 0; i < n; i++) to[i] = lanes[i];
  }
}

INLINE vec shuffle(vec a, vec b, ivec picks) {
#ifdef __clang__
  vec out;
  UNROLLED for (int i = 0; i < LANES; i++) out[i] = picks[i] < LANES ? a[picks[i]] : b[picks[i] - LANES];
  return out;
#else
  return __builtin_shuffle(a, b, picks);
#endif
}

// swap_corners exchanges the upper right and lower left quarters of each square of twice the side.
INLINE void swap_corners(vec rows[LANES], int side) {
  ivec lane;
  UNROLLED for (int i = 0; i < LANES; i++) lane[i] = i;
  ivec upper = lane + (((lane & side) != 0) & (LANES - side));
  UNROLLED for (int i = 0; i < LANES; i++) {
    if (side >= LANES || i & side) continue;
    vec a = rows[i], b = rows[i + side];
    rows[i] = shuffle(a, b, upper);
    rows[i + side] = shuffle(a, b, upper + side);
  }
}

INLINE void transpose(vec rows[LANES]) {
  swap_corners(rows, 8);
  swap_corners(rows, 4);
  swap_corners(rows, 2);
  swap_corners(rows, 1);
}

// ln x = k ln 2 + 2 atanh(s), where x = m 2^k with m near 1, and s = (m - 1) / (m + 1). Five terms of the series are
// good to 2e-9. x must not be under the least normal float.
INLINE vec natural_log(vec x) {
  const int32_t root_of_half = 0x3f3504f3;
  ivec k = (((ivec)x & INT32_MAX) - root_of_half) >> 23;
  vec m = (vec)(((ivec)x & INT32_MAX) - k * (1 << 23));
  vec s = (m - 1) / (m + 1), t = s * s;
  vec series = (2 + t * (2.f / 3)) + t * t * (2.f / 5 + t * (2.f / 7) + t * t * (2.f / 9));
  return choose(x < INFINITY, __builtin_convertvector(k, vec) * 0.69314718f + s * series, x);
}
