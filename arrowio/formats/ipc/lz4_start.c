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

// For each token, the length of its match, or more than any distance if either copy needs more than a vector.
#define NEVER (1 << 16)
#define ROW 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, NEVER, NEVER, NEVER
static const uint32_t short_match[256] = {ROW, ROW, ROW, ROW, ROW, ROW, ROW, ROW, ROW, ROW, ROW, ROW, ROW, ROW, ROW, [LONG << 4 ... 255] = NEVER};

// Decodes sequences while they are short and do not overlap their output, and returns how far it came.
// Inlined, it would run out of registers.
static __attribute__((noinline)) lz4_place decode_short(const uint8_t *dst, uint8_t *first_out, const uint8_t *out_end,
                                                        const uint8_t *first_in, const uint8_t *in_end) {
  const uint8_t *in = first_in;
  uint8_t *out = first_out;
  do {
    size_t token = *in, literals = token >> 4, length = short_match[token], distance = distance_at(in + 1 + literals);
    uint8_t *match = out + literals;
    intptr_t from = (intptr_t)match - distance;
    if (__builtin_expect(distance < length, 0) || __builtin_expect(from < (intptr_t)dst, 0)) break;
    __builtin_prefetch(out + WRITE_AHEAD, 1);
    memcpy(out, in + 1, VECTOR);
    memmove(match, (const void *)from, VECTOR);
    in += 3 + literals, out = match + length;
  } while (in < in_end && out < out_end);
  return (lz4_place){in - first_in, out - first_out};
}

lz4_place lz4_decode_start(uint8_t *dst, size_t done, size_t dst_size, const uint8_t *src, size_t src_size) {
  if (src_size < MARGIN || dst_size < MARGIN) return (lz4_place){0, done};
  const uint8_t *in = src, *in_end = src + src_size - MARGIN, *out_end = dst + dst_size - MARGIN;
  uint8_t *out = dst + done;
  while (in < in_end && out < out_end) {
    lz4_place run = decode_short(dst, out, out_end, in, in_end);
    if (in += run.in, out += run.out, in >= in_end || out >= out_end) break;
    size_t literals = *in >> 4, match = *in & LONG;
    const uint8_t *first = in + 1;
    if (!extend(&literals, &first, in_end) || literals >= (size_t)(in_end - first)) break;
    const uint8_t *next = first + literals + 2;
    size_t distance = distance_at(first + literals);
    if (!extend(&match, &next, in_end)) break;
    size_t length = match + LEAST_MATCH;
    if (distance - 1 >= out - dst + literals || literals + length > (size_t)(out_end - out)) break;
    if (literals <= VECTOR) memcpy(out, first, VECTOR);
    else memcpy(out, first, literals);
    copy_any_match(out + literals, distance, length);
    in = next, out += literals + length;
  }
  return (lz4_place){in - src, out - dst};
}
