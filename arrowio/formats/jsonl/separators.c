// Cutting an array into its items is the one step that cannot run in parallel. So 64 bytes at a time become masks, from which a
// few operations give the bytes outside strings, as in simdjson. Sixteen-byte vectors need no choice at run time.

#include "separators.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#elif defined(__aarch64__)
#include "neon.h"
#endif

typedef uint8_t bytes16 __attribute__((vector_size(16)));
typedef int8_t flags16 __attribute__((vector_size(16)));

static inline uint64_t bits_of(flags16 flags) {
#ifdef __SSE2__
  return (uint64_t)_mm_movemask_epi8((__m128i)flags);
#else
  const uint64_t each = 0x8040201008040201, sum = 0x0101010101010101;
  uint64_t halves[2];
  memcpy(halves, &flags, sizeof halves);
  return (halves[0] & each) * sum >> 56 | (halves[1] & each) * sum >> 56 << 8;
#endif
}

// Returns the bytes that a backslash escapes, among `size` of them.
static inline uint64_t escaped_by(uint64_t backslashes, size_t size, bool *carry) {
  const uint64_t odd = 0xaaaaaaaaaaaaaaaa;
  uint64_t first = *carry, free = backslashes & ~first;
  // The subtraction runs along each run of backslashes, and marks every other one from its start, and the byte after an odd run.
  uint64_t marks = ((free << 1 | odd) - free) ^ odd;
  *carry = (marks & backslashes) >> (size - 1) & 1;
  return marks ^ (backslashes | first);
}

// Each bit of the result is the parity of the bits up to it.
static inline uint64_t running_parity(uint64_t bits) {
  bits ^= bits << 1, bits ^= bits << 2, bits ^= bits << 4;
  bits ^= bits << 8, bits ^= bits << 16;
  return bits ^ bits << 32;
}

size_t json_separators(const uint8_t *text, size_t size, json_nesting *nesting, uint16_t *places) {
  json_nesting n = *nesting;
  size_t count = 0;
  uint8_t last[64] = {0};
  for (size_t at = 0; at < size && !n.closed; at += 64) {
    size_t length = size - at < 64 ? size - at : 64;
    const uint8_t *block = length == 64 ? text + at : memcpy(last, text + at, length);
    uint64_t quotes = 0, backslashes = 0, opening = 0, closing = 0, commas = 0;
#ifdef __aarch64__
    uint8x16x4_t v = vld1q_u8_x4(block);
    quotes = bytes_like(v, '"', 0), backslashes = bytes_like(v, '\\', 0), commas = bytes_like(v, ',', 0);
    opening = bytes_like(v, '{', 0x20), closing = bytes_like(v, '}', 0x20);
#else
#pragma GCC unroll 4
    for (int i = 0; i < 64; i += 16) {
      bytes16 v;
      memcpy(&v, block + i, sizeof v);
      quotes |= bits_of(v == '"') << i;
      backslashes |= bits_of(v == '\\') << i;
      opening |= bits_of((v | 0x20) == '{') << i;  // One bit tells [ from {, and ] from }.
      closing |= bits_of((v | 0x20) == '}') << i;
      commas |= bits_of(v == ',') << i;
    }
#endif
    uint64_t inside = running_parity(quotes & ~escaped_by(backslashes, length, &n.escaped)) ^ -(uint64_t)n.in_string;
    n.in_string = inside >> 63;
    commas &= ~inside;
    for (uint64_t brackets = (opening | closing) & ~inside;; brackets &= brackets - 1) {
      uint64_t next = brackets & -brackets, before = next - 1;
      for (uint64_t own = n.depth == 0 ? commas & before : 0; own != 0; own &= own - 1) {
        places[count++] = (uint16_t)(at + __builtin_ctzll(own));
      }
      commas &= ~before;
      if (next == 0) break;
      if ((n.depth += opening & next ? 1 : -1) < 0) {
        places[count++] = (uint16_t)(at + __builtin_ctzll(next));
        n.closed = true;
        break;
      }
    }
  }
  *nesting = n;
  return count;
}
