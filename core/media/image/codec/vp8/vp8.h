// What the Go and C halves of the package share. C allocates nothing, and keeps no pointer.
#ifndef VP8_H
#define VP8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  const uint8_t *data;  // the body of a VP8 chunk
  size_t size;
  int full_width, full_height;
  int x, y, width, height;  // x is even
  uint8_t *out;             // RGB, with 64 bytes of slack
  size_t stride;
  uint8_t *scratch;  // vp8_scratch_bytes of it
} vp8_request;

// For a picture of that width, whose first rows are wanted.
size_t vp8_scratch_bytes(int full_width, int rows);

// Needs AVX2. Returns false for a picture that is damaged, or that only libwebp decodes. The request must have the size
// that the picture states.
bool vp8_decode(vp8_request request);

#endif
