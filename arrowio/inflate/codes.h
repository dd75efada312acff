// What both decoders share: reading bits, a block's header, and its codes, as RFC 1951 defines them.
#include <endian.h>
#include <string.h>

#include "inflate.h"

#define INLINE static inline __attribute__((always_inline))
#define AVX2 __attribute__((target("avx2,bmi,bmi2")))
#define UNLIKELY(x) __builtin_expect(!!(x), 0)

enum { END_OF_BLOCK = 256, FIRST_LENGTH = 257, LAST_LENGTH = 285, DISTANCES = 30, PRECODE_SYMBOLS = 19 };
enum { STORED, FIXED, DYNAMIC };

typedef struct {
  const uint8_t *next, *end;
  uint64_t bits;
  unsigned count;
} bit_reader;

// Leaves at least 56 bits to consume, and 64 to look at. Past the end they come from the slack.
INLINE void refill(bit_reader *r) {
  uint64_t word;
  memcpy(&word, r->next, 8);
  r->bits |= le64toh(word) << r->count;
  r->next += (r->count ^ 63) >> 3;
  r->count |= 56;
}

INLINE uint64_t low_bits(uint64_t bits, unsigned n) { return bits & ((1ull << n) - 1); }
INLINE void consume(bit_reader *r, unsigned n) { r->bits >>= n, r->count -= n; }
INLINE bool overrun(const bit_reader *r) { return r->next - r->count / 8 > r->end; }

INLINE unsigned take(bit_reader *r, unsigned n) {
  unsigned value = low_bits(r->bits, n);
  consume(r, n);
  return value;
}

// Sorts a code's symbols, and returns false if there are too many of some length. Unused codes fail when they are met.
static bool build_code(inflate_code *code, const uint8_t *lengths, int symbols) {
  memset(code->counts, 0, sizeof code->counts);
  for (int i = 0; i < symbols; i++) code->counts[lengths[i]]++;
  int next[MAX_CODE_BITS + 1], unused = 1;
  for (int length = 1, at = 0; length <= MAX_CODE_BITS; at += code->counts[length++]) {
    next[length] = at;
    if ((unused = 2 * unused - code->counts[length]) < 0) return false;
  }
  for (int i = 0; i < symbols; i++)
    if (lengths[i]) code->symbols[next[lengths[i]]++] = i;
  return true;
}

// Reads a symbol one bit at a time. Returns -1 for bits that are no code.
INLINE int read_symbol(bit_reader *r, const inflate_code *code) {
  unsigned rank = 0;  // among the codes of this length and the prefixes of longer ones
  for (int length = 1, shorter = 0; length <= MAX_CODE_BITS; shorter += code->counts[length++]) {
    rank = 2 * rank + (r->bits >> (length - 1) & 1);
    if (rank < code->counts[length]) return consume(r, length), code->symbols[shorter + rank];
    rank -= code->counts[length];
  }
  return -1;
}

INLINE unsigned length_extra_bits(int symbol) {
  return symbol < FIRST_LENGTH + 8 || symbol == LAST_LENGTH ? 0 : (symbol - FIRST_LENGTH) / 4 - 1;
}

INLINE unsigned length_base(int symbol) {
  unsigned i = symbol - FIRST_LENGTH;
  return symbol == LAST_LENGTH ? 258 : 3 + (i < 4 ? i : (4 + i % 4) << length_extra_bits(symbol));
}

INLINE unsigned distance_extra_bits(int symbol) { return symbol < 4 ? 0 : symbol / 2 - 1; }

INLINE unsigned distance_base(int symbol) {
  return 1 + (symbol < 2 ? symbol : (2 + symbol % 2) << distance_extra_bits(symbol));
}

// Codes are stored from their high bit, so tables are indexed by codes in reverse. This counts up in that form.
INLINE unsigned next_code(unsigned reversed, int length) {
  unsigned zeros = low_bits(~reversed, length), highest = 31 - __builtin_clz(zeros | 1);
  return low_bits(reversed, highest) | 1u << highest;
}

// A table's entry for a length or a distance has, from its low end, 8 bits for how many bits it takes, 8 for the length
// of its code and 16 for its least value. An entry of 0 stands for a code that is too long for the table, or no code.
enum { TAKES = 63 };

INLINE uint32_t range_entry(unsigned code_bits, unsigned extra_bits, unsigned base) {
  return (code_bits + extra_bits) | code_bits << 8 | base << 16;
}

INLINE unsigned take_range(bit_reader *r, uint32_t entry) {
  return (entry >> 16) + (take(r, entry & TAKES) >> (entry >> 8 & 63));
}

// A table for n bits is the table for n - 1 bits twice over, with the entries of exactly n bits written on it.
INLINE void double_table(uint32_t *table, unsigned n) { memcpy(table + (1 << (n - 1)), table, sizeof *table << (n - 1)); }

static void fill_distances(inflate_codes *z) {
  const uint16_t *symbol = z->distance_code.symbols;
  z->distances[0] = 0;
  for (unsigned n = 1, code = 0; n <= DISTANCE_BITS; n++) {
    double_table(z->distances, n);
    for (int i = 0; i < z->distance_code.counts[n]; i++, symbol++, code = next_code(code, n))
      if (*symbol < DISTANCES) z->distances[code] = range_entry(n, distance_extra_bits(*symbol), distance_base(*symbol));
  }
}

static bool read_code_lengths(bit_reader *r, uint8_t *lengths, int count) {
  static const uint8_t order[PRECODE_SYMBOLS] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
  uint8_t precode_lengths[PRECODE_SYMBOLS] = {0};
  for (int i = 0, n = 4 + take(r, 4); i < n; i++) refill(r), precode_lengths[order[i]] = take(r, 3);
  inflate_code precode;
  if (!build_code(&precode, precode_lengths, PRECODE_SYMBOLS)) return false;
  for (int i = 0; i < count;) {
    refill(r);
    int symbol = read_symbol(r, &precode);
    if (symbol < 0 || (symbol == 16 && i == 0) || overrun(r)) return false;
    if (symbol < 16) {
      lengths[i++] = symbol;
      continue;
    }
    int times = symbol == 16 ? 3 + take(r, 2) : symbol == 17 ? 3 + take(r, 3) : 11 + take(r, 7);
    if (times > count - i) return false;
    memset(lengths + i, symbol == 16 ? lengths[i - 1] : 0, times);
    i += times;
  }
  return true;
}

// Reads the rest of the header of a block that is not stored.
static bool read_codes(inflate_codes *z, bit_reader *r, int kind) {
  uint8_t lengths[MAX_SYMBOLS + 32];
  int literals = MAX_SYMBOLS, distances = 32;
  if (kind == FIXED) {
    for (int i = 0; i < literals + distances; i++) lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < 288 ? 8 : 5;
  } else {
    literals = FIRST_LENGTH + take(r, 5), distances = 1 + take(r, 5);
    if (kind != DYNAMIC || !read_code_lengths(r, lengths, literals + distances)) return false;
  }
  if (!build_code(&z->literal_code, lengths, literals) || !build_code(&z->distance_code, lengths + literals, distances)) return false;
  fill_distances(z);
  return true;
}

// Writes up to 15 bytes more than it is asked to.
INLINE void copy_match(uint8_t *out, size_t distance, size_t length) {
  const uint8_t *from = out - distance, *end = out + length;
  // A pattern is repeated until it is long enough to be copied in whole vectors.
  for (; UNLIKELY(distance < 16); out += distance, distance *= 2) {
    memmove(out, from, 16);
    if (out + distance >= end) return;
  }
  do memcpy(out, out - distance, 16);
  while ((out += 16) < end);
}

// Reads a distance, which takes up to 28 bits. Returns 0 for bits that are no code.
INLINE size_t read_distance(bit_reader *r, const inflate_codes *z) {
  uint32_t entry = z->distances[low_bits(r->bits, DISTANCE_BITS)];
  if (UNLIKELY(!entry)) {
    int symbol = read_symbol(r, &z->distance_code);
    if (symbol < 0 || symbol >= DISTANCES) return 0;
    entry = range_entry(0, distance_extra_bits(symbol), distance_base(symbol));
  }
  return take_range(r, entry);
}
