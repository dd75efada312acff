// Turns interleaved samples into rows of floats. Integers are divided by the size of their range's lower end.
#include "native.h"

enum { BLOCK = 2048 };  // samples, which is at least one for each channel

#define LOAD(type, at) ({ type value_; memcpy(&value_, at, sizeof value_); value_; })

// G.711 stores a sign, an exponent of 3 bits and a mantissa of 4, with some bits inverted.
INLINE int from_alaw(int code) {
  int exponent = (code ^ 0x55) >> 4 & 7, mantissa = (code ^ 0x55) & 15;
  int size = exponent == 0 ? 16 * mantissa + 8 : (8 * mantissa + 132) << exponent;
  return code & 0x80 ? size : -size;
}

INLINE int from_mulaw(int code) {
  int size = ((8 * (~code & 15) + 132) << (~code >> 4 & 7)) - 132;
  return code & 0x80 ? size : -size;
}

INLINE int32_t from_24_bits(const uint8_t *p) { return (int32_t)((uint32_t)p[0] << 8 | (uint32_t)p[1] << 16 | (uint32_t)p[2] << 24); }

INLINE void to_floats(int encoding, const uint8_t *restrict src, size_t n, float *restrict out) {
#define EACH(value)                              \
  for (size_t i = 0; i < n; i++) out[i] = value; \
  break
  switch (encoding) {
    case PCM_U8: EACH((src[i] - 128) * 0x1p-7f);
    case PCM_S16: EACH(LOAD(int16_t, src + 2 * i) * 0x1p-15f);
    case PCM_S24: EACH(from_24_bits(src + 3 * i) * 0x1p-31f);
    case PCM_S32: EACH(LOAD(int32_t, src + 4 * i) * 0x1p-31f);
    case PCM_F32: EACH(LOAD(float, src + 4 * i));
    case PCM_F64: EACH((float)LOAD(double, src + 8 * i));
    case PCM_ALAW: EACH(from_alaw(src[i]) * 0x1p-15f);
    case PCM_MULAW: EACH(from_mulaw(src[i]) * 0x1p-15f);
  }
}

INLINE void separate(const float *restrict mixed, int channels, size_t n, float *restrict out, size_t stride, bool mean) {
  if (!mean) {
    for (int c = 0; c < channels; c++)
      for (size_t i = 0; i < n; i++) out[c * stride + i] = mixed[i * channels + c];
    return;
  }
  for (size_t i = 0; i < n; i++) {
    float sum = mixed[i * channels];
    for (int c = 1; c < channels; c++) sum += mixed[i * channels + c];
    out[i] = sum / channels;
  }
}

INLINE void convert_pcm(int kernels, pcm_layout l, const uint8_t *src, size_t count, float *out, size_t stride, bool mean) {
  float mixed[BLOCK];
  uint8_t swapped[8 * BLOCK];
  for (size_t done = 0, most = BLOCK / l.channels; done < count; done += most) {
    size_t n = count - done < most ? count - done : most;
    const uint8_t *bytes = src + done * l.channels * l.width;
    if (l.big_endian) {
      for (size_t i = 0; i < n * l.channels * l.width; i += l.width)
        for (int b = 0; b < l.width; b++) swapped[i + b] = bytes[i + l.width - 1 - b];
      bytes = swapped;
    }
    to_floats(l.encoding, bytes, n * l.channels, l.channels == 1 ? out + done : mixed);
    if (l.channels == 2)
      separate(mixed, 2, n, out + done, stride, mean);  // With a constant count, it is vectorised.
    else if (l.channels > 2)
      separate(mixed, l.channels, n, out + done, stride, mean);
  }
}

NARROW_KERNEL(void, convert_pcm, (pcm_layout l, const uint8_t *src, size_t count, float *out, size_t stride, bool mean),
              (l, src, count, out, stride, mean))
