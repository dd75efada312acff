// NEON twins of the loops in pass.c. They give the same bytes.
#include <arm_neon.h>
#include <string.h>

#include "native.h"

#define UNROLL _Pragma("GCC unroll 8")

// Rounds, shifts and clamps eight sums. A negative shift goes right.
IMAGE_INLINE uint8x8_t to_bytes(int32x4_t low, int32x4_t high, int32x4_t shift) {
  return vqmovn_u16(vqmovun_high_s32(vqmovun_s32(vrshlq_s32(low, shift)), vrshlq_s32(high, shift)));
}

// A shuffle that widens the channels of tap t into its low half, and those of the next tap into its high half.
IMAGE_INLINE uint8x16_t two_taps(uint8_t n, uint8_t t) {
  uint8_t a = t * n, b = a + n;
  return (uint8x16_t){a, 255, a + 1, 255, a + 2, 255, a + 3, 255, b, 255, b + 1, 255, b + 2, 255, b + 3, 255};
}

// Adds two taps of four pixels. weights has a pair for each pixel.
IMAGE_INLINE void add_taps(int32x4_t sums[4], const uint8x16_t pixels[4], uint8x16_t taps, int16x8_t weights) {
#define ADD(j)                                                          \
  int16x8_t wide##j = (int16x8_t)vqtbl1q_u8(pixels[j], taps);           \
  sums[j] = vmlal_laneq_s16(sums[j], vget_low_s16(wide##j), weights, 2 * j); \
  sums[j] = vmlal_high_laneq_s16(sums[j], wide##j, weights, 2 * j + 1)
  ADD(0);
  ADD(1);
  ADD(2);
  ADD(3);
}

// Four pixels at a time, each with its channels in one register. A load brings four taps.
IMAGE_INLINE void across_colour(image_axis x, const uint8_t *in, uint8_t *out, int width, const int n, const int taps) {
  const int32x4_t shift = vdupq_n_s32(-x.shift);
  const uint8x16_t near = two_taps(n, 0), far = two_taps(n, 2);
  const uint8x16_t squeeze = n == 3 ? (uint8x16_t){0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14} : (uint8x16_t){0, 1, 4, 5, 8, 9, 12, 13};
  for (int i = 0; i < width; i += 4, out += 4 * n) {
    const int16_t *w = image_weights(&x, i);
    int32x4_t sums[4] = {0};
    for (int t = 0; t < taps; t += 4, w += 32) {
      uint8x16_t pixels[4];
      UNROLL for (int j = 0; j < 4; j++) pixels[j] = vld1q_u8(in + (size_t)(x.start[i + j] + t) * n);
      add_taps(sums, pixels, near, vld1q_s16(w));
      if (t + 2 < taps) add_taps(sums, pixels, far, vld1q_s16(w + 16));
    }
    uint8x16_t bytes = vcombine_u8(to_bytes(sums[0], sums[1], shift), to_bytes(sums[2], sums[3], shift));
    vst1q_u8(out, n < 4 ? vqtbl1q_u8(bytes, squeeze) : bytes);
  }
}

// Eight pixels at a time. The even and the odd taps are summed apart, and joined at the end.
static void across_grey(image_axis x, const uint8_t *in, uint8_t *out, int width) {
  for (int i = 0; i < width; i += 8) {
    const int16_t *w = image_weights(&x, i);
    int32x4_t sums[4] = {0};
    for (int t = 0; t < x.taps; t += 2, w += 16) {
      uint16x8_t pairs = {0};
      UNROLL for (int j = 0; j < 8; j++) {
        uint16_t pair;
        memcpy(&pair, in + x.start[i + j] + t, 2);
        pairs[j] = pair;
      }
      int16x8_t wide[2] = {(int16x8_t)vmovl_u8(vget_low_u8((uint8x16_t)pairs)), (int16x8_t)vmovl_high_u8((uint8x16_t)pairs)};
      UNROLL for (int k = 0; k < 2; k++) {
        int16x8_t weights = vld1q_s16(w + 8 * k);
        sums[2 * k] = vmlal_s16(sums[2 * k], vget_low_s16(wide[k]), vget_low_s16(weights));
        sums[2 * k + 1] = vmlal_high_s16(sums[2 * k + 1], wide[k], weights);
      }
    }
    vst1_u8(out + i, to_bytes(vpaddq_s32(sums[0], sums[1]), vpaddq_s32(sums[2], sums[3]), vdupq_n_s32(-x.shift)));
  }
}

void image_across_neon(const image_axis *x, const uint8_t *in, uint8_t *out, int width, int channels) {
  if (channels == 1) across_grey(*x, in, out, width);
  else if (channels == 2) across_colour(*x, in, out, width, 2, x->taps);
  else if (channels == 4) across_colour(*x, in, out, width, 4, x->taps);
  else if (x->taps == 2) across_colour(*x, in, out, width, 3, 2);
  else if (x->taps == 4) across_colour(*x, in, out, width, 3, 4);
  else across_colour(*x, in, out, width, 3, x->taps);
}

void image_down_neon(const image_pass *p, int y, uint8_t *out) {
  const int taps = p->y.taps;
  const int32x4_t shift = vdupq_n_s32(-p->y.shift);
  const int16_t *w = image_weights(&p->y, y);
  const uint8_t *ring = p->work;
  size_t step = p->row_bytes, end = taps * step, first = p->y.start[y] % taps * step;
  size_t bytes = (size_t)p->width * p->channels;
  for (size_t i = 0; i < bytes; i += 32) {
    int32x4_t sums[8] = {0};
    size_t at = first;
    for (int t = 0; t < taps; t++, at = at + step == end ? 0 : at + step) {
      int16_t weight = w[(t & ~1) * 8 + (t & 1)];
      UNROLL for (int k = 0; k < 4; k++) {
        int16x8_t wide = (int16x8_t)vmovl_u8(vld1_u8(ring + at + i + 8 * k));
        sums[2 * k] = vmlal_n_s16(sums[2 * k], vget_low_s16(wide), weight);
        sums[2 * k + 1] = vmlal_high_n_s16(sums[2 * k + 1], wide, weight);
      }
    }
    UNROLL for (int k = 0; k < 4; k++) vst1_u8(out + i + 8 * k, to_bytes(sums[2 * k], sums[2 * k + 1], shift));
  }
}

// Stores values i to i + 3. The product is rounded before the sum, as it is in the table.
IMAGE_INLINE void emit(uint8_t *out, size_t i, uint32x4_t x, float32x4_t scale, float32x4_t bias, const int dtype) {
  float32x4_t product = vmulq_f32(vcvtq_f32_u32(x), scale);
  __asm__("" : "+w"(product));  // or the compiler would fuse the two
  float32x4_t v = vaddq_f32(product, bias);
  if (dtype == IMAGE_FLOAT32) {
    vst1q_u8(out + i * 4, (uint8x16_t)v);
  } else if (dtype == IMAGE_FLOAT16) {
    vst1_u8(out + i * 2, (uint8x8_t)vcvt_f16_f32(v));
  } else {
    uint32x4_t bits = (uint32x4_t)v;
    vst1_u8(out + i * 2, (uint8x8_t)vaddhn_u32(bits, (bits >> 16 & 1) + 0x7fff));
  }
}

IMAGE_INLINE size_t interleaved(image_format f, const uint8_t *in, uint8_t *out, size_t values, const int dtype) {
  size_t i = 0;
  for (int phase = 0; i + 8 <= values; i += 8, phase = phase + 8 == IMAGE_PERIOD ? 0 : phase + 8) {
    uint16x8_t wide = vmovl_u8(vld1_u8(in + i));
    emit(out, i, vmovl_u16(vget_low_u16(wide)), vld1q_f32(f.scale + phase), vld1q_f32(f.bias + phase), dtype);
    emit(out, i + 4, vmovl_high_u16(wide), vld1q_f32(f.scale + phase + 4), vld1q_f32(f.bias + phase + 4), dtype);
  }
  return i;
}

size_t image_interleaved_neon(const image_format *f, const uint8_t *in, uint8_t *out, size_t values) {
  if (f->dtype == IMAGE_FLOAT32) return interleaved(*f, in, out, values, IMAGE_FLOAT32);
  if (f->dtype == IMAGE_FLOAT16) return interleaved(*f, in, out, values, IMAGE_FLOAT16);
  return interleaved(*f, in, out, values, IMAGE_BFLOAT16);
}

// The second load ends with the eighth pixel: nothing past the row is read.
IMAGE_INLINE size_t plane(const image_format *f, const uint8_t *in, uint8_t *out, size_t width, int n, int c, const int dtype) {
  const float32x4_t scale = vdupq_n_f32(f->scale[c]), bias = vdupq_n_f32(f->bias[c]);
  const uint32_t second = 8 * n - 16;
  const uint32x4_t early = (uint32x4_t){0, n, 2 * n, 3 * n} + (c + 0xffffff00);  // the upper three bytes select zero
  const uint32x4_t late = early + (4 * n - second);
  size_t i = 0;
  for (; i + 8 <= width; i += 8, in += 8 * n) {
    emit(out, i, (uint32x4_t)vqtbl1q_u8(vld1q_u8(in), (uint8x16_t)early), scale, bias, dtype);
    emit(out, i + 4, (uint32x4_t)vqtbl1q_u8(vld1q_u8(in + second), (uint8x16_t)late), scale, bias, dtype);
  }
  return i;
}

// Arm's server cores notice a stream of stores by themselves.
size_t image_plane_neon(const image_format *f, const uint8_t *in, uint8_t *out, size_t width, int channels, int channel,
                        bool stream) {
  if (f->dtype == IMAGE_FLOAT32) return plane(f, in, out, width, channels, channel, IMAGE_FLOAT32);
  if (f->dtype == IMAGE_FLOAT16) return plane(f, in, out, width, channels, channel, IMAGE_FLOAT16);
  return plane(f, in, out, width, channels, channel, IMAGE_BFLOAT16);
}
