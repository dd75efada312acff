package column

/*
#cgo noescape take_values
#cgo nocallback take_values
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))

// Copies whole vectors to an aligned dst without reading its old contents into the cache, and
// returns how many rows that was.
INLINE size_t take_past_cache(char *dst, const char *src, const uint32_t *rows, size_t count, size_t width) {
  size_t i = 0;
#ifdef __SSE2__
  if (width != 4 && width != 8 && width != 16) return 0;
#pragma GCC unroll 4
  for (; i + 16 / width <= count; i += 16 / width) {
    const uint32_t *r = rows + i;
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
    _mm_stream_si128((void *)(dst + i * width), values);
  }
  _mm_sfence();
#endif
  return i;
}

INLINE void take_of_width(char *dst, const char *src, const uint32_t *rows, size_t count, const char *coming,
    bool past_cache, size_t width) {
  enum { GROUP = 8, WRITE_AHEAD = 1024 };
  size_t i = past_cache ? take_past_cache(dst, src, rows, count, width) : 0;
  for (; i + GROUP <= count; i += GROUP) {
    if (coming) __builtin_prefetch(coming + i * width, 0, 2);
    __builtin_prefetch(dst + i * width + WRITE_AHEAD, 1);
#pragma GCC unroll 8
    for (size_t k = 0; k < GROUP; k++) memcpy(dst + (i + k) * width, src + rows[i + k] * width, width);
  }
  for (; i < count; i++) memcpy(dst + i * width, src + rows[i] * width, width);
}

static void take_values(void *dst, const void *src, const uint32_t *rows, size_t count, const void *coming,
    bool past_cache, size_t width) {
  switch (width) {
    case 1: return take_of_width(dst, src, rows, count, coming, past_cache, 1);
    case 2: return take_of_width(dst, src, rows, count, coming, past_cache, 2);
    case 4: return take_of_width(dst, src, rows, count, coming, past_cache, 4);
    case 8: return take_of_width(dst, src, rows, count, coming, past_cache, 8);
    case 16: return take_of_width(dst, src, rows, count, coming, past_cache, 16);
    default: return take_of_width(dst, src, rows, count, coming, false, width);
  }
}
*/
import "C"

import "unsafe"

// takeValues copies rows of src to dst, and meanwhile fetches as many bytes of coming, which may be
// nil, into the cache. With pastCache, dst must be aligned, and is left out of the cache.
func takeValues(dst, src []byte, rows []uint32, coming []byte, pastCache bool, width int) {
	start := func(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }
	C.take_values(start(dst), start(src), (*C.uint32_t)(unsafe.SliceData(rows)), C.size_t(len(rows)), start(coming),
		C.bool(pastCache), C.size_t(width))
}
