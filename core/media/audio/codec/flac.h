// A FLAC decoder in three passes over a few frames at a time. Reading a subframe's residuals is serial. Its prediction is
// serial too, but subframes do not depend on each other, so each takes one lane of a vector. The last pass makes floats.
#ifndef AUDIO_FLAC_H
#define AUDIO_FLAC_H

#include "native.h"

enum { FLAC_LANES = 8, FLAC_MAX_ORDER = 32 };
enum { FLAC_OK, FLAC_TRUNCATED, FLAC_MALFORMED, FLAC_BAD_CHECKSUM, FLAC_TOO_DEEP };

// How a frame stores a pair of channels. Lower codes count independent channels from 0.
enum { FLAC_LEFT_SIDE = 8, FLAC_SIDE_RIGHT, FLAC_MID_SIDE };

// What a frame's header says.
typedef struct {
  size_t start, body;  // the places of the header and of the first subframe
  int length, assignment;
} flac_frame;

typedef struct {
  int order, shift, wasted;  // wasted counts the low bits that are zero in every sample
  int bits;                  // of a sample, without those
  int32_t coefficients[FLAC_MAX_ORDER];
} flac_predictor;

// The subframes in hand. Lane i has its values at rows + i * stride.
typedef struct {
  int channels, bits;  // of the stream
  int stride;          // at least the longest frame, rounded up to FLAC_LANES
  int lanes;           // how many are in use
  size_t end;          // the place after the latest frame
  flac_frame frames[FLAC_LANES];
  flac_predictor predictors[FLAC_LANES];
} flac_batch;

// Reads a frame into the batch's next lanes, and checks it.
int audio_flac_read_frame(int kernels, flac_batch *batch, int32_t *rows, flac_frame frame, const uint8_t *data, size_t size,
                          const crc_tables *crc);

// Turns the batch's residuals into samples. Up to count of them go to out, as in audio_convert_pcm, beginning at sample skip
// of the first frame.
void audio_flac_restore(int kernels, const flac_batch *batch, int32_t *rows, size_t skip, size_t count, float *out, size_t stride, bool mean);

#endif
