// What the stages of the decoder share. A macroblock is 16 by 16 pixels: 16 blocks of luma, 4 of U and 4 of V, each of 4 by 4.
#ifndef VP8_FRAME_H
#define VP8_FRAME_H

#include <immintrin.h>

#include "vp8.h"

#define AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt")))
#define INLINE AVX2 static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 32")

// Picks bytes of each lane by their places. Z picks a zero.
#define PICK(lanes, ...) _mm256_shuffle_epi8(lanes, _mm256_setr_epi8(__VA_ARGS__, __VA_ARGS__))
enum { Z = -128 };

// How a block is predicted from the pixels above and left of it. A whole macroblock takes one of the first four.
enum { DC, TRUE_MOTION, VERTICAL, HORIZONTAL, DOWN_RIGHT, VERTICAL_RIGHT, DOWN_LEFT, VERTICAL_LEFT, HORIZONTAL_DOWN, HORIZONTAL_UP, MODES };
enum { MODE_NODES = MODES - 1, BLOCK_KINDS = 4, BANDS = 8, CONTEXTS = 3, TOKEN_NODES = 11, SEGMENTS = 4 };

// The places of a macroblock's blocks. Unless its luma is predicted by the block, Y2 holds their 16 DC coefficients.
enum { FIRST_U = 16, FIRST_V = 20, Y2 = 24, PLACES = 32 };

typedef struct {
  int16_t dc, ac;
} quantizer;

typedef struct {
  uint8_t edge_limit;  // 0 turns the filter off
  uint8_t interior_limit, variance_limit;
} filter_strength;

// Macroblocks are sorted into segments, each with its own quality.
typedef struct {
  quantizer luma, y2, chroma;
  filter_strength filters[2];  // by by_block
} segment;

typedef struct {
  // By place in the zigzag and then by block, so that one vector holds a coefficient of every luma block.
  _Alignas(32) int16_t coefficients[16][PLACES];
  const segment *segment;
  bool by_block;  // each luma block has a mode of its own
  bool has_coefficients;
  uint8_t luma_modes[16], chroma_mode;
} macroblock;

// A place in the three planes.
typedef struct {
  uint8_t *y, *u, *v;
  size_t stride;  // of each
} planes;

// The unfiltered bottom blocks of a macroblock, from which the one below it is predicted. A vector is a block's pixels.
typedef struct {
  __m128i y[4], u[2], v[2];
} bottom_blocks;

// What reconstruction keeps from one macroblock to the next. In each grid, row 0 and column 0 are the neighbours' blocks.
typedef struct {
  __m128i y[5][6], u[3][6], v[3][6];
  struct {
    __m256i outer, centre, outer_weight, centre_weight, summed;
  } modes[MODES];
} predictor;

void vp8_init_predictor(predictor *p, bottom_blocks *above, int columns);

// Writes the macroblock in a column and a row to the planes, and clears its coefficients. above is that of its column.
void vp8_reconstruct(predictor *p, macroblock *m, bottom_blocks *above, int column, int row, int columns, const planes *to);

// Smooths the left and top edges of a macroblock, and those within it.
void vp8_filter(const macroblock *m, int column, int row, const planes *at);

// Converts the request's region. The planes start at the picture's corner, and have a margin on each side.
void vp8_to_rgb(const planes *from, const vp8_request *r);

#endif
