// SSE2 or NEON, which every processor of its kind has.
#ifdef __x86_64__
#include <xmmintrin.h>
#define SQRT _mm_sqrt_ps
#define MAX _mm_max_ps
#else
#include <arm_neon.h>
#define SQRT vsqrtq_f32
#define MAX(a, b) choose((a) > (b), a, b) // As on x86, b if either is NaN.
#endif

#define KERNELS spectral_portable
#define LANES 4
#define TARGET
#include "analyse.h"
