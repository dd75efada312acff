/* The two passes of a route. They are C for the sake of prefetching and of streaming stores. */
#include "take.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))

enum { LINE = 64, GROUP = 16, AHEAD = 2048, SEQUENCE_AHEAD = 384 };

/* Runs a statement in which `fixed` is the width, as a constant if that is a common one. */
#define WITH_WIDTH(width, statement) \
  switch (width) {                   \
    AT_WIDTH(1, statement)           \
    AT_WIDTH(2, statement)           \
    AT_WIDTH(4, statement)           \
    AT_WIDTH(8, statement)           \
    AT_WIDTH(16, statement)          \
    default: {                       \
      const size_t fixed = width;    \
      statement;                     \
    }                                \
  }
#define AT_WIDTH(n, statement) \
  case n: {                    \
    const size_t fixed = n;    \
    statement;                 \
    break;                     \
  }

/* The CPU's own prefetching is busy with the random reads, and falls behind on what is in order. */
INLINE void fetch_ahead(char *dst, const void *rows, const char *coming, size_t width) {
  __builtin_prefetch((const char *)rows + AHEAD);
#pragma GCC unroll 4
  for (size_t at = 0; at < GROUP * width; at += LINE) {
    if (dst) __builtin_prefetch(dst + at + AHEAD, 1);
    if (coming) __builtin_prefetch(coming + at, 0, 2);
  }
}

/* Row numbers have 16 bits or 32. */
INLINE size_t row(const char *rows, size_t row_width, size_t i) {
  return row_width == 2 ? ((const uint16_t *)rows)[i] : ((const uint32_t *)rows)[i];
}

INLINE void take(char *dst, const char *src, const void *rows, size_t row_width, size_t count, const char *coming,
                 size_t width) {
  size_t i = 0;
  for (; i + GROUP <= count; i += GROUP) {
    fetch_ahead(dst + i * width, (const char *)rows + i * row_width, coming ? coming + i * width : NULL, width);
#pragma GCC unroll 16
    for (size_t k = 0; k < GROUP; k++) memcpy(dst + (i + k) * width, src + row(rows, row_width, i + k) * width, width);
  }
  for (; i < count; i++) memcpy(dst + i * width, src + row(rows, row_width, i) * width, width);
}

/* Copies whole groups to an aligned dst without reading its old contents into the cache, and
   returns how many rows that was. */
INLINE size_t stream(char *dst, const char *src, const uint32_t *rows, size_t count, size_t width) {
  size_t i = 0;
#ifdef __SSE2__
  if (width != 4 && width != 8 && width != 16) return 0;
  for (; i + GROUP <= count; i += GROUP) {
    fetch_ahead(NULL, rows + i, NULL, width);
    /* A sample of the rows is enough to run ahead in each of the sequences that are being merged. */
#pragma GCC unroll 4
    for (size_t k = 0; k < GROUP; k += 4) __builtin_prefetch(src + rows[i + k] * width + SEQUENCE_AHEAD);
#pragma GCC unroll 16
    for (size_t k = 0; k < GROUP; k += 16 / width) {
      const uint32_t *r = rows + i + k;
      __m128i values;
      if (width == 4) {
        const int32_t *from = (const void *)src;
        values = _mm_setr_epi32(from[r[0]], from[r[1]], from[r[2]], from[r[3]]);
      } else if (width == 8) {
        const int64_t *from = (const void *)src;
        values = _mm_set_epi64x(from[r[1]], from[r[0]]);
      } else {
        values = _mm_loadu_si128((const void *)(src + 16ul * r[0]));
      }
      _mm_stream_si128((void *)(dst + (i + k) * width), values);
    }
  }
#endif
  return i;
}

INLINE void far(char *dst, const char *src, const uint32_t *rows, size_t count, bool past_cache, size_t width) {
  size_t done = past_cache ? stream(dst, src, rows, count, width) : 0;
  take(dst + done * width, src, rows + done, sizeof *rows, count - done, NULL, width);
}

void take_near(void *dst, const void *src, const uint16_t *rows, size_t count, const void *coming, size_t width) {
  WITH_WIDTH(width, take(dst, src, rows, sizeof *rows, count, coming, fixed));
}

void take_far(const take_part *parts, size_t n, const void *src, const uint32_t *rows, bool past_cache, size_t width) {
  for (const take_part *p = parts; p < parts + n; rows += p->count, p++) {
    WITH_WIDTH(width, far((char *)p->address, src, rows, p->count, past_cache, fixed));
  }
#ifdef __SSE2__
  _mm_sfence();
#endif
}
