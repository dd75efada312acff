// What the Go and C halves of the package share. C keeps no pointer: every buffer belongs to Go.
#ifndef IMGPROC_NATIVE_H
#define IMGPROC_NATIVE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A fused multiply-add would round otherwise on some processors. GCC makes none under -std=c11.
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#endif

#define INLINE static inline __attribute__((always_inline))

// CHOOSE(vectors, f)(...) calls f_avx2 where it may, and otherwise f.
#ifdef __x86_64__
#define IMGPROC_X86 1
#define AVX2 __attribute__((target("avx2,bmi,bmi2")))
#define CHOOSE(vectors, f) ((vectors) ? f##_avx2 : f)
#include <immintrin.h>
AVX2 INLINE __m256i load(const void *p) { return _mm256_loadu_si256(p); }
AVX2 INLINE void store(void *p, __m256i v) { _mm256_storeu_si256(p, v); }
#define TWIN(f) f##_avx2
#else
#define CHOOSE(vectors, f) f
#endif

// Compilers make NEON of most of the portable loops. TWIN names the vector twin of one that they cannot.
#ifdef __aarch64__
#include <arm_neon.h>
#define TWIN(f) f##_neon
#endif

typedef struct {
  uint8_t *data;
  size_t stride;
  int width, height, channels;
} imgproc_image;

INLINE uint8_t *row_of(const imgproc_image *p, int y) { return p->data + y * p->stride; }
INLINE size_t row_bytes(const imgproc_image *p) { return (size_t)p->width * p->channels; }
INLINE int clamp(int v, int lo, int hi) { return v < lo ? lo : v > hi ? hi : v; }

// A filter has a set of weights for each of IMGPROC_PHASES + 1 places from one pixel to the next. A set sums to
// 1 << IMGPROC_WEIGHT_BITS.
enum { IMGPROC_PHASE_BITS = 10, IMGPROC_PHASES = 1 << IMGPROC_PHASE_BITS, IMGPROC_WEIGHT_BITS = 14 };

typedef struct {
  imgproc_image src, dst;
  double inverse[6];       // from the result's coordinates to the source's, as two rows of three
  int taps;                // 1 for nearest, 2 or 4
  const int16_t *weights;  // [IMGPROC_PHASES + 1][taps]
  const uint8_t *fill;     // a row of the result's width
  bool vectors;
} imgproc_warp_job;

void imgproc_warp(imgproc_warp_job job);

// tables is [channels][256]. If alike, the first serves every channel.
void imgproc_lookup(imgproc_image p, const uint8_t *tables, bool alike, bool vectors);
// counts is [channels][256].
void imgproc_histogram(imgproc_image p, uint32_t *counts);
// The image is dense. The result's bytes are each channel's least value, then from the fifth on its greatest.
uint64_t imgproc_extremes(imgproc_image p, bool vectors);

// The factor is in units of 1 / IMGPROC_ONE, and under 8.
enum { IMGPROC_ONE = 1 << 12 };
void imgproc_sharpen(imgproc_image src, imgproc_image dst, int factor, bool vectors);

// weights[t] applies to the sum of the two pixels at the distance t, even for t = 0, and together they come to
// IMGPROC_BLUR_TOTAL. work holds a row of int16 with x_radius more pixels at each end, and slack.
enum { IMGPROC_MAX_RADIUS = 127, IMGPROC_BLUR_TOTAL = 1 << 14 };
typedef struct {
  int radius;
  int16_t weights[IMGPROC_MAX_RADIUS + 1];
} imgproc_blur_axis;
void imgproc_blur(imgproc_image src, imgproc_image dst, imgproc_blur_axis x, imgproc_blur_axis y, uint8_t *work,
                  bool vectors);

// Sets each item of p, whose "channels" are the bytes of an item, to one of the table's entries.
enum { IMGPROC_NOISE_BITS = 12 };
void imgproc_noise(imgproc_image p, const uint32_t *table, uint64_t seed, bool vectors);

#endif
