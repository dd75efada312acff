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
#else
static bool has_avx2(void) { return false; }
#endif
*/
import "C"

// UseAVX2 chooses the vector kernels, which also need BMI2 and F16C. Tests turn it off, to compare each with its
// scalar twin.
var UseAVX2 = bool(C.has_avx2())
