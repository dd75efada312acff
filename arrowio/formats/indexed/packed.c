// Moves values between columns and rows. It is C for the sake of prefetching.
#include "packed.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))

// So many rows stay in the first-level cache while each of their fields is moved.
enum { LINE = 64, GROUP = 64 };

// Calls a function whose last argument is a width, with a constant.
#define CALL_WITH_WIDTH(width, function, ...)                                    \
  ((width) == 4 ? function(__VA_ARGS__, 4) : (width) == 8 ? function(__VA_ARGS__, 8) \
   : (width) == 1 ? function(__VA_ARGS__, 1) : (width) == 2 ? function(__VA_ARGS__, 2) : function(__VA_ARGS__, width))

INLINE void scatter(char *rows, size_t stride, const char *values, size_t count, size_t width) {
#pragma GCC unroll 8
  for (size_t i = 0; i < count; i++) memcpy(rows + i * stride, values + i * width, width);
}

INLINE void gather(char *values, const char *field, const size_t *starts, size_t count, size_t width) {
#pragma GCC unroll 8
  for (size_t i = 0; i < count; i++) memcpy(values + i * width, field + starts[i], width);
}

INLINE void prefetch_row(const char *row, size_t stride) {
  for (size_t at = 0; at < stride; at += LINE) __builtin_prefetch(row + at, 0, 2);
  __builtin_prefetch(row + stride - 1, 0, 2);
}

void indexed_pack(char *rows, size_t stride, size_t count, const packed_field *fields, size_t n) {
  for (size_t first = 0; first < count; first += GROUP) {
    size_t size = count - first < GROUP ? count - first : GROUP;
    char *field = rows + first * stride;
    for (const packed_field *f = fields; f < fields + n; field += f->width, f++) {
      // A share of the next group is fetched with each field, so that the waits overlap the copying.
      const char *coming = rows + (first + GROUP) * stride + (field - rows - first * stride) * GROUP;
      for (size_t at = 0; at < f->width * GROUP; at += LINE) __builtin_prefetch(coming + at, 1);
      CALL_WITH_WIDTH(f->width, scatter, field, stride, (const char *)f->values + first * f->width, size);
    }
  }
}

void indexed_unpack(const char *rows, size_t stride, const int64_t *picks, size_t count, const packed_field *fields, size_t n) {
  size_t starts[GROUP], fetched = 0, share = (GROUP + n - 1) / n;
  for (size_t first = 0; first < count; first += GROUP) {
    size_t size = count - first < GROUP ? count - first : GROUP, ahead = first + 2 * GROUP < count ? first + 2 * GROUP : count;
    for (; fetched < first + size; fetched++) prefetch_row(rows + picks[fetched] * stride, stride);
    for (size_t i = 0; i < size; i++) starts[i] = picks[first + i] * stride;
    const char *field = rows;
    for (const packed_field *f = fields; f < fields + n; field += f->width, f++) {
      for (size_t i = 0; i < share && fetched < ahead; i++) prefetch_row(rows + picks[fetched++] * stride, stride);
      char *values = (char *)f->values + first * f->width;
      for (size_t at = 0; at < f->width * GROUP; at += LINE) __builtin_prefetch(values + f->width * GROUP + at, 1);
      CALL_WITH_WIDTH(f->width, gather, values, field, starts, size);
    }
  }
}
