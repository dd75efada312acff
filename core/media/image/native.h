// What the Go and C halves of the package share. C allocates nothing that outlives a call, and keeps no
// pointer: every buffer belongs to Go.
#ifndef IMAGE_NATIVE_H
#define IMAGE_NATIVE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__)
#define IMAGE_X86 1
#define IMAGE_AVX2 __attribute__((target("avx2,bmi,bmi2,f16c")))
#define IMAGE_AVX512 \
  __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vbmi2,avx512vnni,bmi,bmi2")))
#define IMAGE_TWIN(f) f##_avx2
#elif defined(__aarch64__)
#define IMAGE_TWIN(f) f##_neon
#endif
#define IMAGE_INLINE static inline __attribute__((always_inline))

// Vector kernels may read or write this far past a scratch row. It equals raster.Slack.
enum { IMAGE_SLACK = 64 };

// A result this large will have left the cache before anybody reads it, so it is written past the cache.
enum { IMAGE_STREAM_BYTES = 256 << 10 };

// One axis of a resampling. Output i is the sum over t < taps of weight(i, t) * input[start[i] + t], rounded
// and shifted right. Outputs are padded to a multiple of 8, and taps to a multiple of 2, with zero weights.
typedef struct {
  const int32_t *start;
  const int16_t *weights;  // [output / 8][tap / 2][output % 8][tap % 2]: the order that pmaddwd reads
  int taps;                // 0: the axis is copied
  int shift;
} image_axis;

enum { IMAGE_UINT8, IMAGE_FLOAT32, IMAGE_FLOAT16, IMAGE_BFLOAT16 };
enum { IMAGE_PERIOD = 24 };  // a multiple of the vector width and of every channel count up to 4

// How bytes become output values. The table defines the result; x * scale + bias reproduces it.
typedef struct {
  int dtype;
  bool planar;
  int tables;             // 1, or the number of channels
  const uint32_t *table;  // [tables][256]
  const float *scale;     // [IMAGE_PERIOD], repeating by channel
  const float *bias;
} image_format;

// One pass from pixels to result: resample across, resample down, convert.
typedef struct {
  const uint8_t *src;
  size_t src_stride, src_bytes;  // src_bytes may be read, and no more
  int src_width, src_height, channels;
  image_axis x, y;
  int width, height;
  image_format format;
  uint8_t *dst;
  size_t dst_stride;  // unused when planar
  bool upside_down;   // the rows are written from the last to the first
  uint8_t *work;      // y.taps + 1 rows of row_bytes, then one source row with x.taps pixels and slack
  size_t row_bytes;
  bool vectors;
  uint8_t *planar_work;  // lets pass_avx512.c try first: for 3 channels, and 2 to IMAGE_PLANAR_TAPS taps. Or NULL
} image_pass;

void image_run_pass(image_pass pass);

// Writes row y of the result from a row of pixels.
void image_convert_row(const image_pass *p, int y, const uint8_t *row);

enum { IMAGE_PLANAR_TAPS = 16 };
size_t image_planar_work_bytes(int src_width, int width, int x_taps, int y_taps);

// Returns false, having written nothing, if the image shrinks across by more than about 3.7.
bool image_run_pass_avx512(const image_pass *p);

IMAGE_INLINE const int16_t *image_weights(const image_axis *axis, int i) {
  return axis->weights + (size_t)(i & ~7) * axis->taps + (i & 7) * 2;
}

// Vector twins of the loops in pass.c. The converters return how many values or pixels they did.
#ifdef IMAGE_TWIN
void IMAGE_TWIN(image_across)(const image_axis *x, const uint8_t *in, uint8_t *out, int width, int channels);
void IMAGE_TWIN(image_down)(const image_pass *p, int y, uint8_t *out);
size_t IMAGE_TWIN(image_interleaved)(const image_format *f, const uint8_t *in, uint8_t *out, size_t values);
size_t IMAGE_TWIN(image_plane)(const image_format *f, const uint8_t *in, uint8_t *out, size_t width, int channels,
                               int channel, bool stream);
#endif
void image_fence_avx2(void);

// Colour adjustments, in place. Factors are in units of 1 / IMAGE_ONE, and hue in turns of that unit.
enum { IMAGE_ONE = 1 << 12 };
enum { IMAGE_BRIGHTNESS, IMAGE_CONTRAST, IMAGE_SATURATION, IMAGE_HUE };
void image_adjust(uint8_t *pixels, size_t count, int channels, int kind, int factor, bool vectors);

// Pillow's conversion to grey.
IMAGE_INLINE int image_luma(int r, int g, int b) { return (r * 19595 + g * 38470 + b * 7471 + 0x8000) >> 16; }

#endif
