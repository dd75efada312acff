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
#endif
#define IMAGE_INLINE static inline __attribute__((always_inline))

// Vector kernels may read or write this far past a scratch row.
enum { IMAGE_SLACK = 64 };

bool image_has_avx2(void);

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
  uint8_t *work;      // y.taps + 1 rows of row_bytes, then one source row with x.taps pixels and slack
  size_t row_bytes;
  bool avx2;
} image_pass;

void image_run_pass(image_pass pass);

IMAGE_INLINE const int16_t *image_weights(const image_axis *axis, int i) {
  return axis->weights + (size_t)(i & ~7) * axis->taps + (i & 7) * 2;
}

// Vector twins of the loops in pass.c. The converters return how many values or pixels they did.
void image_across_avx2(const image_axis *x, const uint8_t *in, uint8_t *out, int width, int channels);
void image_down_avx2(const image_pass *p, int y, uint8_t *out);
size_t image_interleaved_avx2(const image_format *f, const uint8_t *in, uint8_t *out, size_t values);
size_t image_plane_avx2(const image_format *f, const uint8_t *in, uint8_t *out, size_t width, int channels,
                        int channel, bool stream);
void image_fence_avx2(void);

// Colour adjustments, in place. Factors are in units of 1 / IMAGE_ONE, and hue in turns of that unit.
enum { IMAGE_ONE = 1 << 12 };
enum { IMAGE_BRIGHTNESS, IMAGE_CONTRAST, IMAGE_SATURATION, IMAGE_HUE };
void image_adjust(uint8_t *pixels, size_t count, int channels, int kind, int factor, bool avx2);

// Pillow's conversion to grey.
IMAGE_INLINE int image_luma(int r, int g, int b) { return (r * 19595 + g * 38470 + b * 7471 + 0x8000) >> 16; }

// Undoes PNG filters in place. Each row is a filter byte and row_bytes of data; the row before the first
// must be zeros, and slack must follow the last. Returns false for an unknown filter.
bool image_unfilter(uint8_t *rows, size_t row_bytes, int count, int pixel_bytes, bool avx2);

// Lookup tables for one JPEG Huffman code. They are kept between images, which mostly share their codes.
enum { IMAGE_LOOKUP_BITS = 10 };

// The one or two AC symbols at the head of the stream. A lone symbol is stored as the second.
typedef struct {
  uint8_t length;         // bits that both take, with their magnitudes
  uint8_t advance;        // coefficients that both cover, or one of the marks in huffman.c
  uint8_t first_advance;
  int8_t first_value;
  uint16_t mask;          // of the second's magnitude, which is the last of the bits
  uint16_t half;          // magnitudes below this are negative
} image_symbol_pair;

// All the AC symbols whose codes lie within the next IMAGE_SKIP_BITS, for a block whose values are not wanted.
enum { IMAGE_SKIP_BITS = 12 };
typedef struct {
  uint8_t length;   // bits that they take, with their magnitudes
  uint8_t advance;  // coefficients that they cover, with the marks in huffman.h
} image_symbol_run;

typedef struct {
  uint8_t counts[17], symbols[256];  // as in the file
  bool has_pairs, has_runs;
  uint32_t limit[17];  // by length: the first 16-bit prefix that is not a code this short
  int32_t offset[17];  // by length: from a code to its place in symbols
  uint16_t single[1 << IMAGE_LOOKUP_BITS];  // length << 8 | symbol; 0 for a longer code
  image_symbol_pair pairs[1 << IMAGE_LOOKUP_BITS];
  image_symbol_run runs[1 << IMAGE_SKIP_BITS];
} image_code;

// The entropy decoder checks its position once an MCU, and an MCU is never longer than this.
enum { IMAGE_SCAN_SLACK = 4096 };

typedef struct {
  image_code dc[4], ac[4];
  char message[200];
} image_jpeg_state;

// A request for part of a JPEG. Whole MCUs are decoded, so rows start left of x: the result says where.
typedef struct {
  const uint8_t *data;
  size_t size;
  int full_width, full_height;
  int shrink;  // 1, 2, 4 or 8
  int x, y, width, height;  // in the shrunken image
  int channels;             // 1, 3 or 4
  uint8_t *out;
  size_t stride;   // at least (width + IMAGE_JPEG_MARGIN) * channels, or * 4 for CMYK and * 3 for colour
  uint8_t *scan;   // size + IMAGE_SCAN_SLACK bytes; NULL leaves entropy decoding to libjpeg
  uint8_t *coefficients;  // for a file of several scans: IMAGE_BLOCK_BYTES a block, and slack. Otherwise NULL
  size_t coefficient_bytes;
  image_jpeg_state *state;
  bool avx2;
} image_jpeg_request;

enum { IMAGE_JPEG_MARGIN = 96, IMAGE_BLOCK_BYTES = 128 };

// Returns the column of x in out, or -1 with state->message set.
int image_decode_jpeg(image_jpeg_request request);

// While it is hidden, libjpeg finds no variables on this thread.
void image_hide_environment(bool hide);

#endif
