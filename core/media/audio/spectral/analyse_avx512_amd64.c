#include <immintrin.h>

#define KERNELS spectral_avx512
#define LANES 16
#define TARGET __attribute__((target("avx512f,avx512dq")))
#define SQRT _mm512_sqrt_ps
#define MAX _mm512_max_ps
#include "analyse.h"
