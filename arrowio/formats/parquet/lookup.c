/* Expands dictionary indices. It is C for the sake of prefetching, and of a loop for each number
   of bits, in which an index goes from the page to the dictionary without being stored. */
#include "lookup.h"

#include <stdbool.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

enum { GROUP = 8, READ_AHEAD = 512, WRITE_AHEAD = 1024, STRETCH_BITS = 15, UNROLLED_BITS = 20 };

typedef struct {
  const uint8_t *values;
  size_t entries;
} table;

/* Returns count indices from the i-th on, as they are packed. They must lie within 8 bytes. */
INLINE uint64_t indices(const uint8_t *src, unsigned bits, size_t i, unsigned count) {
  uint64_t word;
  memcpy(&word, src + i * bits / 8, sizeof word);
  return word >> (i * bits % 8) & ((1ull << count * bits) - 1);
}

INLINE bool one(uint8_t *dst, size_t width, table t, const uint8_t *src, unsigned bits, size_t i) {
  size_t index = indices(src, bits, i, 1);
  if (__builtin_expect(index >= t.entries, 0)) return false;
  memcpy(dst, t.values + index * width, width);
  return true;
}

/* Writers number values as they first meet them. So where few values repeat, as with floats and
   ids, most groups count upwards, and stand for a stretch of the dictionary. */
INLINE bool stretch(uint8_t *dst, size_t width, table t, const uint8_t *src, unsigned bits) {
  uint64_t first = indices(src, bits, 0, 1), two = 1 | 1ull << bits, three = two | 1ull << 2 * bits;
  uint64_t rising = first * three + (1ull << bits | 2ull << 2 * bits);
  uint64_t wrong = (indices(src, bits, 0, 3) ^ rising) | (indices(src, bits, 3, 3) ^ (rising + 3 * three)) |
                   (indices(src, bits, 5, 3) ^ (rising + 5 * three));
  /* Past the largest index, the sums above have carried into their neighbours. */
  if (wrong || first + GROUP > 1ull << bits || first + GROUP > t.entries) return false;
  __builtin_prefetch(t.values + first * width + READ_AHEAD);
  memcpy(dst, t.values + first * width, GROUP * width);
  return true;
}

INLINE bool groups(uint8_t *dst, size_t width, table t, const uint8_t *src, unsigned bits, size_t n) {
  for (; n > 0; n--, src += bits, dst += GROUP * width) {
    __builtin_prefetch(src + READ_AHEAD);
    __builtin_prefetch(dst + WRITE_AHEAD, 1);
    if (bits >= STRETCH_BITS && bits <= UNROLLED_BITS && stretch(dst, width, t, src, bits)) continue;
#pragma GCC unroll 8
    for (size_t i = 0; i < GROUP; i++) {
      if (!one(dst + i * width, width, t, src, bits, i)) return false;
    }
  }
  return true;
}

#define CASE(b) \
  case b:       \
    return groups(dst, width, t, src, b, n);
#define FOUR_CASES(b) CASE(b) CASE(b + 1) CASE(b + 2) CASE(b + 3)

INLINE bool unrolled_groups(uint8_t *dst, size_t width, table t, const uint8_t *src, unsigned bits, size_t n) {
  switch (bits) {
    FOUR_CASES(1) FOUR_CASES(5) FOUR_CASES(9) FOUR_CASES(13) FOUR_CASES(17)
  }
  return groups(dst, width, t, src, bits, n);
}

INLINE bool packed(uint8_t *dst, size_t width, table t, const uint8_t *src, unsigned bits, size_t from, size_t to) {
  while (from < to) {
    size_t whole = from % GROUP == 0 && (width == 4 || width == 8) ? (to - from) / GROUP : 0;
    bool valid = whole ? unrolled_groups(dst, width, t, src + from / GROUP * bits, bits, whole)
                       : one(dst, width, t, src, bits, from);
    if (!valid) return false;
    size_t done = whole ? whole * GROUP : 1;
    from += done;
    dst += done * width;
  }
  return true;
}

INLINE bool repeated(uint8_t *dst, size_t width, table t, size_t index, size_t n) {
  if (index >= t.entries) return false;
  for (size_t i = 0; i < n; i++) memcpy(dst + i * width, t.values + index * width, width);
  return true;
}

/* Reads the varint that begins a run, which has at most 33 bits. */
static bool read_header(const uint8_t **src, const uint8_t *end, uint64_t *header) {
  *header = 0;
  for (unsigned shift = 0; *src < end && shift < 35; shift += 7) {
    uint8_t byte = *(*src)++;
    *header |= (uint64_t)(byte & 0x7f) << shift;
    if (byte < 0x80) return *header >> 33 == 0;
  }
  return false;
}

INLINE outcome runs(uint8_t *dst, size_t count, size_t width, table t, const uint8_t *src, const uint8_t *end,
                    unsigned bits, size_t skip) {
  while (count > 0) {
    uint64_t header;
    if (!read_header(&src, end, &header)) return TOO_FEW;
    bool is_packed = header & 1;
    size_t n = header >> 1, left = end - src, size = is_packed ? n * bits : (bits + 7) / 8;
    if (is_packed) n *= GROUP;
    if (size > left) {
      if (!is_packed) return TOO_FEW;
      size = left; /* Some writers leave out the padding of the last group. */
      n = 8 * size / bits;
    }
    size_t from = skip < n ? skip : n, taken = n - from < count ? n - from : count, index = 0;
    for (size_t i = 0; !is_packed && i < size; i++) index |= (size_t)src[i] << 8 * i;
    if (taken > 0 && !(is_packed ? packed(dst, width, t, src, bits, from, from + taken)
                                 : repeated(dst, width, t, index, taken))) {
      return BAD_INDEX;
    }
    skip -= from;
    count -= taken;
    dst += taken * width;
    src += size;
  }
  return LOOKED_UP;
}

outcome parquet_look_up(uint8_t *dst, size_t count, size_t width, const uint8_t *dictionary, size_t entries,
                        const uint8_t *src, size_t size, unsigned bits, size_t skip) {
  table t = {dictionary, entries};
  switch (width) {
    case 4:
      return runs(dst, count, 4, t, src, src + size, bits, skip);
    case 8:
      return runs(dst, count, 8, t, src, src + size, bits, skip);
  }
  return runs(dst, count, width, t, src, src + size, bits, skip);
}
