// A Huffman decoder for baseline JPEGs that stands in for libjpeg's own, where most of a decode's time goes.
// It gives the same coefficients. It is faster because it takes two symbols a lookup, from a stream whose
// stuffed bytes are already gone, and stores nothing for blocks outside the crop.
#ifndef IMAGE_HUFFMAN_H
#define IMAGE_HUFFMAN_H

#include <stdio.h>
// jpeglib.h needs stdio.h first.
#include <jpeglib.h>

#include "native.h"

// The side of a component's blocks once scaled.
#if JPEG_LIB_VERSION >= 70
#define BLOCK_SIZE(component) ((component)->DCT_h_scaled_size)
#else
#define BLOCK_SIZE(component) ((component)->DCT_scaled_size)
#endif

// Invariant between symbols: the top `count` bits of `bits` are the stream's next, and count >= IMAGE_LOOKUP_BITS.
typedef struct {
  uint64_t bits;
  const uint8_t *next;
  unsigned count;
} image_bit_reader;

typedef struct {
  const image_code *dc, *ac;
  int component;
  bool dc_only;  // the block shrinks to one pixel
} image_block_plan;

typedef struct {
  const uint8_t *input, *input_end;  // the part of the file that follows the current restart interval
  uint8_t *scan;                     // the current interval, unstuffed
  size_t scan_bytes;
  image_bit_reader reader;
  unsigned predictor[MAX_COMPS_IN_SCAN];
  image_block_plan blocks[D_MAX_BLOCKS_IN_MCU];
  unsigned row, column;                             // of the next MCU
  unsigned first_row, first_column, last_column;    // the MCUs that the crop needs
  unsigned intervals, left_in_interval;
  bool interval_needed;
} image_huffman;

// Takes over entropy decoding if the file and the library allow it. Call it after jpeg_crop_scanline, with
// that call's results and the first row wanted. It uses cinfo->client_data.
void image_huffman_install(image_huffman *h, j_decompress_ptr cinfo, const image_jpeg_request *request,
                           unsigned x, unsigned width, unsigned y);

// Builds what code lacks of the tables for spec, which libjpeg has validated.
void image_code_prepare(image_code *code, const JHUFF_TBL *spec, bool is_ac, size_t scan_bytes);

// Marks in image_symbol_pair.advance. Both carry any position past the end of the block.
enum { IMAGE_ENDS_BLOCK = 64, IMAGE_NO_PAIR = 65 };

#endif
