package raster

/*
#include <stdbool.h>

#ifdef __x86_64__
#include <cpuid.h>
static bool has_avx2(void) {
  unsigned a, b, c, d;
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
         __get_cpuid(1, &a, &b, &c, &d) && (c & bit_F16C);
}
static bool has_avx512(void) {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2") &&
         __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("gfni");
}
#else
static bool has_avx2(void) { return false; }
static bool has_avx512(void) { return false; }
#endif
*/
import "C"

import "runtime"

// UseVectors chooses the vector kernels: NEON, or AVX2 with BMI2 and F16C. Tests turn it off, to compare each with its
// scalar twin.
var UseVectors = hasAVX2 || runtime.GOARCH == "arm64"

var hasAVX2 = bool(C.has_avx2())

// UseAVX2 chooses the kernels that have no twin for NEON.
func UseAVX2() bool { return hasAVX2 && UseVectors }

// AllowAVX512 is turned off by tests, to reach the kernels that older processors run.
var AllowAVX512 = true

var hasAVX512 = bool(C.has_avx512())

// UseAVX512 chooses the kernels that need AVX-512 as Intel's Ice Lake and AMD's Zen 4 have it.
func UseAVX512() bool { return hasAVX512 && AllowAVX512 && UseVectors }
