// A decoder for the commonest JPEGs, which needs AVX-512. libjpeg only reads the headers for it.
//
//   scan ──lanes, walker──▶ tokens ──blocks──▶ coefficients ──idct──▶ planes ──colour──▶ RGB
//
// It gives libjpeg-turbo's bytes or declines, and never reports an error: the library then decodes the file, or says
// what is wrong with it.
#ifndef IMAGE_JPEG_BASELINE_H
#define IMAGE_JPEG_BASELINE_H

#include "jpeg_patches.h"

// Call it after jpeg_read_header. Returns the column of r->x in r->out, or -1 if it declines.
int image_baseline_decode(j_decompress_ptr cinfo, const image_jpeg_request *r);

#ifdef IMAGE_X86
#include <immintrin.h>
#include <string.h>

#define BASELINE_KERNEL IMAGE_AVX512 IMAGE_INLINE

enum { BASELINE_MCU_BLOCKS = 6 };  // at most

// Each Huffman symbol becomes a token, which is a coefficient's value and its reach: how many of the block's
// coefficients, in zigzag order, are known once it has been read. So a DC difference reaches 1, and any reach from
// 64 up ends the block. Those from 65 to 128 mean damage, and the higher ones are end-of-block symbols.
enum { BASELINE_DAMAGE = 65, BASELINE_END_OF_BLOCK = 192 };

typedef struct {
  uint8_t *reaches;
  int16_t *values;
} baseline_tokens;

IMAGE_INLINE baseline_tokens baseline_after(baseline_tokens t, ptrdiff_t n) {
  return (baseline_tokens){t.reaches + n, t.values + n};
}

// The Huffman codes of a file, twice over. jpeg_baseline_codes.c builds them.
enum { BASELINE_CODES = 4, BASELINE_SYMBOLS = 384 };
enum { BASELINE_LOWEST_BIT = 14, BASELINE_ENTRIES = (32 - BASELINE_LOWEST_BIT) << 7 };
enum { BASELINE_SIZE_OF_DAMAGE = 14, BASELINE_SIZE_OF_END = 15 };
typedef struct {
  // For the lanes, in so few bytes that they fit in registers. A binary search among the first 16 bits finds a code's
  // length. Each level of it has, at code << level | the answers so far, the inverted prefix where longer codes start.
  uint16_t limits[4][32];
  uint16_t offsets[BASELINE_CODES * 16];  // by code and length: from a code's bits to its place in symbols
  uint8_t symbols[BASELINE_SYMBOLS];      // run << 4 | size, with the two sizes above for those that are no coefficient
  int common_length;  // Shorter codes come first in symbols, and those up to this are in the first 128.

  // For the walker, by baseline_index. Bits 0 to 7 are the length of the code and its magnitude. Adding bits 8 to 23
  // to all those bits gives the value, modulo 2^16. Bits 24 to 31 are what the reach grows by.
  uint32_t entries[BASELINE_CODES][BASELINE_ENTRIES];
} baseline_codes;

// Long codes begin with many ones. So the number of leading ones, and the 7 bits after the first zero, tell any symbol.
IMAGE_INLINE size_t baseline_index(uint32_t bits) {
  uint32_t inverted = ~bits | 1 << BASELINE_LOWEST_BIT, top = 31 - __builtin_clz(inverted);
  return (inverted >> (top - 7)) + ((top - BASELINE_LOWEST_BIT - 1) << 7);
}

typedef struct {
  const JHUFF_TBL *table;
  bool is_ac;
} baseline_code_spec;

// Returns false if libjpeg would refuse one of the codes, or the tables cannot hold them.
bool image_baseline_build_codes(baseline_codes *codes, const baseline_code_spec *specs, int count);

// The entropy-coded data without its stuffed zeros, and the codes of each block of an MCU.
typedef struct {
  const uint8_t *data;  // followed by IMAGE_SCAN_SLACK bytes
  uint32_t bits;
  const baseline_codes *codes;
  int mcu_blocks;
  uint8_t dc[BASELINE_MCU_BLOCKS], ac[BASELINE_MCU_BLOCKS];
} baseline_scan;

// All that a decoder knows between two symbols. Two decoders in the same place go on to give the same tokens.
typedef struct {
  uint32_t bit, reach, block;  // The block is counted within its MCU.
} baseline_place;

// Lanes decode evenly spaced parts of a scan in step. They store their tokens a lap at a time, and note their places
// in a checkpoint at the start and after each interval.
enum { BASELINE_LANES = 32, BASELINE_LAP_TOKENS = 64, BASELINE_INTERVAL_TOKENS = 32 };
typedef struct {
  uint32_t bit[2][BASELINE_LANES / 2];  // of the even lanes, and of the odd
  uint16_t reach[BASELINE_LANES], block[BASELINE_LANES];
} baseline_checkpoint;

typedef struct {
  int most_laps;
  size_t stride;           // from one lane's tokens to the next's. A block's tokens fit before and after each.
  baseline_tokens tokens;  // of the first lane
  baseline_checkpoint *checkpoints;
} baseline_lanes;

// Starts the first lane at from, and the others at guesses between there and the bit until. Returns the number of the
// last checkpoint.
int image_baseline_run_lanes(const baseline_lanes *lanes, const baseline_scan *scan, baseline_place from,
                             uint32_t until);

// Turns tokens into the coefficients of a region, a row of MCUs at a time.
typedef struct baseline_blocks {
  int mcu_blocks, mcus_across;
  uint8_t component[BASELINE_MCU_BLOCKS];
  int first_row, last_row, first_column, last_column;  // the MCUs of the region
  int16_t *coefficients;                               // of the region's part of a row, in zigzag order
  bool (*take_row)(struct baseline_blocks *);          // returns false to decline

  int row, block;  // of the next block, which is counted within its row
  unsigned predictor[3];
} baseline_blocks;

// Takes n tokens, of which the first starts a block. Returns how many are left over from an unfinished block, or
// BASELINE_STOP when it wants no more: either the region is done, or it declines.
enum { BASELINE_STOP = -1 };
int image_baseline_take_tokens(baseline_blocks *b, baseline_tokens tokens, int n);

// Gives the scan's tokens to blocks until either ends. The scan has that many rows of MCUs.
void image_baseline_read_scan(const baseline_scan *scan, const baseline_lanes *lanes, baseline_blocks *blocks,
                              int rows);

// Copies data up to its first marker, without the stuffed zeros, and returns the copy's size.
size_t image_baseline_unstuff(const uint8_t *data, size_t size, uint8_t *out);

// Transforms count blocks, which lie step coefficients apart, and writes them out_step bytes apart. Returns false if
// the values are so large that libjpeg's arithmetic would overflow, which no picture's are.
bool image_baseline_idct(const int16_t *blocks, size_t step, int count, const JQUANT_TBL *quantisers, uint8_t *out,
                         size_t out_step, size_t stride);

// Puts a block's coefficients in rows and columns.
void image_baseline_unzigzag(const int16_t *block, JCOEF *out);

// One row of a chroma plane, and for 4:2:0 the next nearest. Both have a spare sample at each end.
typedef struct {
  const uint8_t *near, *far;
} baseline_chroma;

typedef enum { BASELINE_GREY, BASELINE_444, BASELINE_422, BASELINE_420 } baseline_sampling;

// Writes a row of RGB. It reads and writes as if the width were rounded up to 32.
void image_baseline_colour(baseline_sampling sampling, const uint8_t *luma, baseline_chroma blue, baseline_chroma red,
                           uint8_t *out, int width);

// Byte i of BASELINE_BYTES(f) is f(i), and likewise for words and double words.
#define BASELINE_4(f, i) f((i)), f((i + 1)), f((i + 2)), f((i + 3))
#define BASELINE_16(f, i) BASELINE_4(f, i), BASELINE_4(f, i + 4), BASELINE_4(f, i + 8), BASELINE_4(f, i + 12)
#define BASELINE_BYTES(f) \
  ((__m512i)(__v64qu){BASELINE_16(f, 0), BASELINE_16(f, 16), BASELINE_16(f, 32), BASELINE_16(f, 48)})
#define BASELINE_WORDS(f) ((__m512i)(__v32hi){BASELINE_16(f, 0), BASELINE_16(f, 16)})
#define BASELINE_DWORDS(f) ((__m512i)(__v16si){BASELINE_16(f, 0)})

#endif
#endif
