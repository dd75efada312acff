package planar

/*
#include <sys/auxv.h>

#include "kernels.h"

static int widest_kernels(void) {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") || !__builtin_cpu_supports("pclmul")) return AUDIO_PORTABLE;
  return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") ? AUDIO_AVX512 : AUDIO_AVX2;
#elif defined(__aarch64__)
  return getauxval(AT_HWCAP) & HWCAP_PMULL ? AUDIO_PMULL : AUDIO_PORTABLE;
#else
  return AUDIO_PORTABLE;
#endif
}
*/
import "C"

// Kernels chooses among the builds of each kernel, which all give the same bytes: 0 runs anywhere, 1 needs AVX2 or
// arm64's PMULL, and 2 AVX-512. Tests lower it, to compare them.
var Kernels = int(C.widest_kernels())
