#include <immintrin.h>

#define KERNELS spectral_avx2
#define LANES 8
#define TARGET __attribute__((target("avx2")))
#define SQRT _mm256_sqrt_ps
#define MAX _mm256_max_ps
#include "analyse.h"
