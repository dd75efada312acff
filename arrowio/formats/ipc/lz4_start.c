// Columns of numbers give LZ4 sequences of a few bytes each. Those take two copies of a fixed size, and no branch
// that depends on their lengths.
#include "lz4_start.h"

#include <endian.h>
#include <stdbool.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

// A length of LONG goes on in further bytes. Any copy may pass its end by less than MARGIN.
enum { LONG = 15, LEAST_MATCH = 4, VECTOR = 16, MARGIN = 64, WRITE_AHEAD = 1024 };

INLINE size_t distance_at(const uint8_t *in) {
  uint16_t distance;
  memcpy(&distance, in, sizeof distance);
  return le16toh(distance);
}

// Returns false if the length runs into the margin.
INLINE bool extend(size_t *length, const uint8_t **in, const uint8_t *end) {
  for (bool more = *length == LONG; more && *in < end; more = *(*in)++ == 255) *length += **in;
  return *in < end;
}

INLINE void copy_any_match(uint8_t *out, size_t distance, size_t length) {
  const uint8_t *from = out - distance, *end = out + length;
  // What overlaps its own output repeats, so each copy can be twice as long as the one before.
  while (out < end) {
    size_t size = out - from < end - out ? out - from : end - out;
    if (size <= VECTOR) memmove(out, from, VECTOR);
    else memcpy(out, from, size);
    out += size;
  }
}

lz4_place lz4_decode_start(uint8_t *dst, size_t done, size_t dst_size, const uint8_t *src, size_t src_size) {
  if (src_size < MARGIN || dst_size < MARGIN) return (lz4_place){0, done};
  const uint8_t *in = src, *in_end = src + src_size - MARGIN, *out_end = dst + dst_size - MARGIN;
  uint8_t *out = dst + done;
  while (in < in_end && out < out_end) {
    size_t literals = *in >> 4, match = *in & LONG, distance = distance_at(in + 1 + literals);
    size_t length = match + LEAST_MATCH;
    if (__builtin_expect(literals < LONG && length <= VECTOR && distance >= length && distance <= (size_t)(out - dst), 1)) {
      __builtin_prefetch(out + WRITE_AHEAD, 1);
      memcpy(out, in + 1, VECTOR);
      in += 3 + literals, out += literals;
      memmove(out, out - distance, VECTOR);
      out += length;
      continue;
    }
    const uint8_t *first = in + 1;
    if (!extend(&literals, &first, in_end) || literals >= (size_t)(in_end - first)) break;
    const uint8_t *next = first + literals + 2;
    distance = distance_at(first + literals);
    if (!extend(&match, &next, in_end)) break;
    length = match + LEAST_MATCH;
    if (distance - 1 >= out - dst + literals || literals + length > (size_t)(out_end - out)) break;
    if (literals <= VECTOR) memcpy(out, first, VECTOR);
    else memcpy(out, first, literals);
    copy_any_match(out + literals, distance, length);
    in = next, out += literals + length;
  }
  return (lz4_place){in - src, out - dst};
}
