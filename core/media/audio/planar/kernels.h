// Builds one kernel for each width of vector. Go's cache does not watch this file from other packages, so after a change
// here, build with -a.
#ifndef AUDIO_KERNELS_H
#define AUDIO_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// A fused multiply-add would round otherwise on some processors. GCC makes none under -std=c11.
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#endif

#define INLINE static inline __attribute__((always_inline))

enum { AUDIO_PORTABLE, AUDIO_AVX2, AUDIO_AVX512, AUDIO_PMULL = 1 };

#define AUDIO_LIST(...) __VA_ARGS__

// KERNEL(type, f, (parameters), (arguments)) defines audio_f(kernels, parameters). It runs the inline function
// f(kernels, parameters), which is compiled once for each value of kernels.
#ifdef __x86_64__
#define AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,movbe,pclmul")))
#define AVX512 __attribute__((target("avx2,bmi,bmi2,lzcnt,movbe,pclmul,avx512f,avx512bw,avx512vl")))
#define KERNEL(type, f, parameters, arguments)                                               \
  AVX2 static type f##_avx2 parameters { return f(AUDIO_AVX2, AUDIO_LIST arguments); }       \
  AVX512 static type f##_avx512 parameters { return f(AUDIO_AVX512, AUDIO_LIST arguments); } \
  type audio_##f(int kernels, AUDIO_LIST parameters) {                                       \
    if (kernels == AUDIO_PORTABLE) return f(AUDIO_PORTABLE, AUDIO_LIST arguments);           \
    return kernels == AUDIO_AVX2 ? f##_avx2 arguments : f##_avx512 arguments;                \
  }
// NARROW_KERNEL is for one that gains nothing from AVX-512, which slows the processor's clock.
#define NARROW_KERNEL(type, f, parameters, arguments)                                               \
  AVX2 static type f##_avx2 parameters { return f(AUDIO_AVX2, AUDIO_LIST arguments); }              \
  type audio_##f(int kernels, AUDIO_LIST parameters) {                                              \
    return kernels == AUDIO_PORTABLE ? f(AUDIO_PORTABLE, AUDIO_LIST arguments) : f##_avx2 arguments; \
  }
#else
#define NARROW_KERNEL KERNEL
#define KERNEL(type, f, parameters, arguments) \
  type audio_##f(int kernels, AUDIO_LIST parameters) { return f(AUDIO_PORTABLE, AUDIO_LIST arguments); }
#endif

#endif
