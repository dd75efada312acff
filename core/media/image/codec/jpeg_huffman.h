// A Huffman decoder for baseline JPEGs that stands in for libjpeg's own, where most of a decode's time goes.
// It gives the same coefficients. It is faster because it takes two symbols a lookup, from a stream whose
// stuffed bytes are already gone, and stores nothing for blocks outside the crop.
#ifndef IMAGE_HUFFMAN_H
#define IMAGE_HUFFMAN_H

#include "jpeg_patches.h"

// Invariant between symbols: the top `count` bits of `bits` are the stream's next, and count >= IMAGE_SKIP_BITS.
typedef struct {
  uint64_t bits;
  const uint8_t *next;
  unsigned count;
} image_bit_reader;

typedef struct {
  const image_code *dc, *ac;
  int component;
  int size;  // the side of the block once shrunk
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

// Takes over entropy decoding if the request has room for the scan, and the file allows it.
// Call it after jpeg_crop_scanline, with that call's results and the first row wanted. It uses cinfo->client_data.
void image_huffman_install(image_huffman *h, j_decompress_ptr cinfo, const image_jpeg_request *request,
                           unsigned x, unsigned width, unsigned y);

// Builds what code lacks of the tables for spec, which libjpeg has validated.
void image_code_prepare(image_code *code, const JHUFF_TBL *spec, bool is_ac, size_t scan_bytes);

// Marks in image_symbol_pair.advance. Both carry any position past the end of the block.
enum { IMAGE_ENDS_BLOCK = 64, IMAGE_NO_PAIR = 65 };

// In image_symbol_run.advance, IMAGE_ENDS_BLOCK is added to the coefficients before the end, and this means no run.
enum { IMAGE_NO_RUN = 255 };

#endif
