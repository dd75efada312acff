#include <stddef.h>
#include <stdint.h>

typedef struct {
  size_t in, out;
} lz4_place;

// Decodes sequences of a block to dst[done...], and returns the place of the first that it leaves.
lz4_place lz4_decode_start(uint8_t *dst, size_t done, size_t dst_size, const uint8_t *src, size_t src_size);
