// VP8's arithmetic decoder, in which most of the time goes.
//
// Each decision waits for the range that the last one left, so what counts is the length of that chain. The range is
// normalised at the start of the next decision, where counting its zeros and multiplying it can run side by side.
#include <string.h>

#include "frame.h"

#define WHOLE (0xffull << 56)

typedef struct {
  uint64_t range;  // in the top byte
  uint64_t value;  // The top byte is below range. The bits that have been read end at the lowest one that is set.
  const uint8_t *next, *end;
} bool_reader;

// Reads zeros past the end.
INLINE void refill(bool_reader *r) {
  uint64_t word = 0;
  if (__builtin_expect(r->end - r->next >= 8, 1)) memcpy(&word, r->next, 8), word = __builtin_bswap64(word);
  else for (int i = 0; i < r->end - r->next; i++) word |= (uint64_t)r->next[i] << (56 - 8 * i);
  r->value = _blsr_u64(r->value) | (word >> 8 << 8 | 0x80) >> (63 - _tzcnt_u64(r->value));
  r->next += 7;
}

INLINE bool_reader open_reader(const uint8_t *data, size_t size) {
  bool_reader r = {WHOLE, 1ull << 63, data, data + size};
  refill(&r);
  return r;
}

// Whether the last decision needed bits from past the end.
INLINE bool overrun(const bool_reader *r) { return 8 * (r->next - r->end) > 55 - (int)_tzcnt_u64(r->value); }

// Brings the value in line with the normalised range, and returns the shift.
INLINE unsigned normalise(bool_reader *r) {
  unsigned shift = _lzcnt_u64(r->range);
  r->value <<= shift;
  if (__builtin_expect(!(r->value & ~WHOLE), 0)) refill(r);
  return shift;
}

// 1 + ((range - 1) * probability >> 8), for the normalised range.
INLINE uint64_t split_of(const bool_reader *r, uint64_t probability, unsigned shift) {
  uint64_t rounding = (256 - probability) << 48;
  __asm__("" : "+r"(rounding));  // or the compiler puts its two terms on the chain
  return (((r->range >> 8) * probability << shift) + rounding) & WHOLE;
}

// For a decision that the caller branches on.
INLINE bool read_bool(bool_reader *r, unsigned probability) {
  unsigned shift = normalise(r);
  uint64_t split = split_of(r, probability, shift);
  if (r->value < split) return r->range = split, false;
  return r->range = (r->range << shift) - split, r->value -= split, true;
}

// Takes one side of the split without a branch, and returns all ones for the upper side.
INLINE int64_t choose(bool_reader *r, uint64_t split, uint64_t rest) {
  uint64_t reduced = r->value;
  int64_t lower;
  __asm__("sub %[split], %[reduced]; cmovc %[split], %[rest]; cmovnc %[reduced], %[value]; sbb %[lower], %[lower]"
          : [reduced] "+&r"(reduced), [rest] "+&r"(rest), [value] "+&r"(r->value), [lower] "=r"(lower) : [split] "r"(split) : "cc");
  r->range = rest;
  return ~lower;
}

// For a decision that is a digit of a number.
INLINE unsigned read_digit(bool_reader *r, unsigned probability) {
  unsigned shift = normalise(r);
  uint64_t split = split_of(r, probability, shift);
  return -choose(r, split, (r->range << shift) - split);
}

// Gives a magnitude its sign, whose probability is a half.
INLINE int read_sign(bool_reader *r, int magnitude) {
  uint64_t range = r->range << normalise(r), rest = range >> 1 & WHOLE;
  int negative = choose(r, range - rest, rest);
  return (magnitude ^ negative) - negative;
}
