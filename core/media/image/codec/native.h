// What the Go and C halves of the package share. C allocates nothing that outlives a call, and keeps no
// pointer: every buffer belongs to Go.
#ifndef CODEC_NATIVE_H
#define CODEC_NATIVE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__)
#define IMAGE_X86 1
#define IMAGE_AVX2 __attribute__((target("avx2,bmi,bmi2")))
#define IMAGE_AVX512 \
  __attribute__(( \
      target("avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vbmi2,avx512vnni,gfni,bmi,bmi2,lzcnt,popcnt")))
#endif
#define IMAGE_INLINE static inline __attribute__((always_inline))

// Pillow's conversion to grey.
IMAGE_INLINE int image_luma(int r, int g, int b) { return (r * 19595 + g * 38470 + b * 7471 + 0x8000) >> 16; }

// Undoes PNG filters in place, in the first row_bytes after each row's filter byte. The row before the first
// must be zeros, and slack must follow the last. Returns false for an unknown filter.
bool image_unfilter(uint8_t *rows, size_t stride, size_t row_bytes, int count, int pixel_bytes, bool vectors);

void image_paeth_neon(uint8_t *row, const uint8_t *above, size_t bytes, int pixel_bytes);
void image_paeth_pairs_neon(uint8_t *row, size_t stride, size_t bytes, int pixel_bytes);

// A request for part of one WebP picture. x and y are even.
typedef struct {
  const uint8_t *data;  // its VP8 or VP8L chunk, perhaps after an ALPH chunk
  size_t size;
  int full_width, full_height;
  int x, y, width, height;
  int channels;  // 3 or 4
  uint8_t *out;
  size_t stride;
} image_webp_request;

bool image_decode_webp(image_webp_request request);

// Lookup tables for one JPEG Huffman code. They are kept between images, which mostly share their codes.
enum { IMAGE_LOOKUP_BITS = 10 };

// The one or two AC symbols at the head of the stream. A lone symbol is stored as the second.
typedef struct {
  uint8_t length;         // bits that both take, with their magnitudes
  uint8_t advance;        // coefficients that both cover, or one of the marks in jpeg_huffman.c
  uint8_t first_advance;
  int8_t first_value;
  uint16_t mask;          // of the second's magnitude, which is the last of the bits
  uint16_t half;          // magnitudes below this are negative
} image_symbol_pair;

// All the AC symbols whose codes lie within the next IMAGE_SKIP_BITS, for a block whose values are not wanted.
enum { IMAGE_SKIP_BITS = 12 };
typedef struct {
  uint8_t length;   // bits that they take, with their magnitudes
  uint8_t advance;  // coefficients that they cover, with the marks in jpeg_huffman.h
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
  bool was_baseline;  // the decoder of jpeg_baseline.h took the last file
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
  uint8_t *baseline_scratch;  // lets the decoder of jpeg_baseline.h try first, if there is a scan too. Otherwise NULL
  image_jpeg_state *state;
  bool own_idct;  // must be set if scan is: our Huffman decoder drops what our inverse DCTs do not read
  bool vectors;
  bool unterminated;  // the data may end without an end-of-image marker
  bool check_end;     // the region ends in the last row: fail unless every coefficient is there, and nothing after them
} image_jpeg_request;

enum { IMAGE_JPEG_MARGIN = 96, IMAGE_BLOCK_BYTES = 128 };

size_t image_baseline_scratch_bytes(size_t file_size, int width, int shrink);

// Returns the column of x in out, or -1 with state->message set.
int image_decode_jpeg(image_jpeg_request request);

// While it is hidden, libjpeg finds no variables on this thread.
void image_hide_environment(bool hide);

// Whether libjpeg has ever asked for a variable that was hidden, which shows that the hiding works.
bool image_environment_was_hidden(void);

#endif
