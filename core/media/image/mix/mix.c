// Blending. No loop fuses a product with a sum, so the copy compiled for AVX2 gives the same bytes as the plain one.
#include "mix.h"

// A fused multiply-add would round otherwise on arm64.
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#else
#pragma GCC optimize("fp-contract=off")
#endif

#include "../../../expr/vector/floats.h"

#define BLEND(T, mixed)                                     \
  for (size_t i = 0; i < n; i++) {                          \
    T a = ((T *)own)[i], b = ((T *)other)[i];               \
    ((T *)own)[i] = (mixed), ((T *)other)[i] = a;           \
  }                                                         \
  break

INLINE void blend(void *restrict own, void *restrict other, size_t n, int dtype, double weight) {
  float keep = weight, take = 1 - weight;
  // Fifteen bits put a byte within 0.01 of its exact value before it is rounded, and fit one 16-bit multiplication.
  int16_t fixed = fmin(weight * 32768 + 0.5, 32767);
  switch (dtype) {
    case MIX_UINT8: BLEND(uint8_t, b + (int16_t)((((int16_t)(a - b) * fixed >> 14) + 1) >> 1));
    case MIX_FLOAT16: BLEND(uint16_t, float_to_half(half_to_float(a) * keep + half_to_float(b) * take));
    case MIX_BFLOAT16: BLEND(uint16_t, float_to_bfloat(bits_float((uint32_t)a << 16) * keep + bits_float((uint32_t)b << 16) * take));
    case MIX_FLOAT32: BLEND(float, a * keep + b * take);
    case MIX_FLOAT64: BLEND(double, a * weight + b * (1 - weight));
  }
}

#ifdef __x86_64__
__attribute__((target("avx2")))
#endif
static void blend_avx2(void *restrict own, void *restrict other, size_t n, int dtype, double weight) {
  blend(own, other, n, dtype, weight);
}

void mix_blend(void *restrict own, void *restrict other, size_t n, int dtype, double weight, bool vectors) {
  if (vectors)
    blend_avx2(own, other, n, dtype, weight);
  else
    blend(own, other, n, dtype, weight);
}
