#include <stdbool.h>
#include <stddef.h>

enum { MIX_UINT8, MIX_FLOAT16, MIX_BFLOAT16, MIX_FLOAT32, MIX_FLOAT64 };

// Replaces n values of own with own * weight + other * (1 - weight), and leaves their old values in other.
void mix_blend(void *own, void *other, size_t n, int dtype, double weight, bool vectors);
