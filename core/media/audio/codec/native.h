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

#endif
