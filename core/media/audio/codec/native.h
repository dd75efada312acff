// What the Go and C halves of the package share. C keeps no pointer: every buffer belongs to Go.
#ifndef AUDIO_CODEC_NATIVE_H
#define AUDIO_CODEC_NATIVE_H

#include "../planar/kernels.h"

enum { PCM_U8, PCM_S16, PCM_S24, PCM_S32, PCM_F32, PCM_F64, PCM_ALAW, PCM_MULAW };

typedef struct {
  int encoding, width, channels;
  bool big_endian;
} pcm_layout;

// Converts count samples of each channel, which take turns in src. Channel c goes to out + c * stride, or with mean their
// mean goes to out.
void audio_convert_pcm(int kernels, pcm_layout layout, const uint8_t *src, size_t count, float *out, size_t stride, bool mean);

// A check of up to 32 bits, which takes each byte's highest bit first. A narrower one lies in the high bits.
typedef struct {
  uint32_t table[8][256];  // table[k][b] is the check of the byte b and k zeros
  uint64_t fold[2];        // the remainders of x^512 and x^576
} crc_tables;

uint32_t audio_crc(int kernels, const crc_tables *tables, uint32_t crc, const uint8_t *data, size_t size);

#endif
