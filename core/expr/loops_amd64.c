#define TABLE expr_avx2
#define TARGET __attribute__((target("avx2")))
#include "loops.h"
