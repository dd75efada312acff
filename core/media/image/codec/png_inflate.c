// Inflates the start of a deflate stream, as RFC 1951 defines it.
//
// A photograph's stream is mostly literals of about 5 bits, and each lookup must wait for the one before it. So one
// lookup yields up to three literals.
#include <endian.h>
#include <string.h>

#include "native.h"

#define UNLIKELY(x) __builtin_expect(!!(x), 0)

enum { END_OF_BLOCK = 256, FIRST_LENGTH = 257, LAST_LENGTH = 285, DISTANCES = 30, PRECODE_SYMBOLS = 19 };
enum { STORED, FIXED, DYNAMIC };

typedef struct {
  const uint8_t *next, *end;
  uint64_t bits;
  unsigned count;
} bit_reader;

// Leaves at least 56 bits to consume, and 64 to look at. Past the end they come from the slack.
IMAGE_INLINE void refill(bit_reader *r) {
  uint64_t word;
  memcpy(&word, r->next, 8);
  r->bits |= le64toh(word) << r->count;
  r->next += (r->count ^ 63) >> 3;
  r->count |= 56;
}

IMAGE_INLINE uint64_t low_bits(uint64_t bits, unsigned n) { return bits & ((1ull << n) - 1); }
IMAGE_INLINE void consume(bit_reader *r, unsigned n) { r->bits >>= n, r->count -= n; }
IMAGE_INLINE bool overrun(const bit_reader *r) { return r->next - r->count / 8 > r->end; }

IMAGE_INLINE unsigned take(bit_reader *r, unsigned n) {
  unsigned value = low_bits(r->bits, n);
  consume(r, n);
  return value;
}

// Sorts a code's symbols, and returns false if there are too many of some length. Unused codes fail when they are met.
static bool build_code(image_deflate_code *code, const uint8_t *lengths, int symbols) {
  memset(code->counts, 0, sizeof code->counts);
  for (int i = 0; i < symbols; i++) code->counts[lengths[i]]++;
  int next[IMAGE_MAX_CODE_BITS + 1], unused = 1;
  for (int length = 1, at = 0; length <= IMAGE_MAX_CODE_BITS; at += code->counts[length++]) {
    next[length] = at;
    if ((unused = 2 * unused - code->counts[length]) < 0) return false;
  }
  for (int i = 0; i < symbols; i++)
    if (lengths[i]) code->symbols[next[lengths[i]]++] = i;
  return true;
}

// Reads a symbol one bit at a time. Returns -1 for bits that are no code.
IMAGE_INLINE int read_symbol(bit_reader *r, const image_deflate_code *code) {
  unsigned rank = 0;  // among the codes of this length and the prefixes of longer ones
  for (int length = 1, shorter = 0; length <= IMAGE_MAX_CODE_BITS; shorter += code->counts[length++]) {
    rank = 2 * rank + (r->bits >> (length - 1) & 1);
    if (rank < code->counts[length]) return consume(r, length), code->symbols[shorter + rank];
    rank -= code->counts[length];
  }
  return -1;
}

IMAGE_INLINE unsigned length_extra_bits(int symbol) {
  return symbol < FIRST_LENGTH + 8 || symbol == LAST_LENGTH ? 0 : (symbol - FIRST_LENGTH) / 4 - 1;
}

IMAGE_INLINE unsigned length_base(int symbol) {
  unsigned i = symbol - FIRST_LENGTH;
  return symbol == LAST_LENGTH ? 258 : 3 + (i < 4 ? i : (4 + i % 4) << length_extra_bits(symbol));
}

IMAGE_INLINE unsigned distance_extra_bits(int symbol) { return symbol < 4 ? 0 : symbol / 2 - 1; }

IMAGE_INLINE unsigned distance_base(int symbol) {
  return 1 + (symbol < 2 ? symbol : (2 + symbol % 2) << distance_extra_bits(symbol));
}

// Codes are stored from their high bit, so tables are indexed by codes in reverse. This counts up in that form.
IMAGE_INLINE unsigned next_code(unsigned reversed, int length) {
  unsigned zeros = low_bits(~reversed, length), highest = 31 - __builtin_clz(zeros | 1);
  return low_bits(reversed, highest) | 1u << highest;
}

// An entry of a table has, from its low end, 6 bits for how many bits it takes and 2 for its count of literals. Then
// come the literals; or, for a length or a distance, 8 bits for the length of its code and 16 for its least value.
// An entry of 0 stands for all that is rare: a longer code, the end of the block, or no code.
enum { TAKES = 63, ONE_LITERAL = 1 << 6, LITERALS = 3 << 6 };

IMAGE_INLINE uint32_t range_entry(unsigned code_bits, unsigned extra_bits, unsigned base) {
  return (code_bits + extra_bits) | code_bits << 8 | base << 16;
}

IMAGE_INLINE unsigned take_range(bit_reader *r, uint32_t entry) {
  return (entry >> 16) + (take(r, entry & TAKES) >> (entry >> 8 & 63));
}

// A table for n bits is the table for n - 1 bits twice over, with the entries of exactly n bits written on it.
IMAGE_INLINE void double_table(uint32_t *table, unsigned n) { memcpy(table + (1 << (n - 1)), table, sizeof *table << (n - 1)); }

static void fill_distances(image_inflater *z) {
  const uint16_t *symbol = z->distance_code.symbols;
  z->distances[0] = 0;
  for (unsigned n = 1, code = 0; n <= IMAGE_DISTANCE_BITS; n++) {
    double_table(z->distances, n);
    for (int i = 0; i < z->distance_code.counts[n]; i++, symbol++, code = next_code(code, n))
      if (*symbol < DISTANCES) z->distances[code] = range_entry(n, distance_extra_bits(*symbol), distance_base(*symbol));
  }
}

static void fill_literals(image_inflater *z) {
  // The runs of n bits are one literal from first[n], two from pairs[n], and end at first[n + 1].
  image_literal_run *first[IMAGE_LITERAL_BITS + 1], *pairs[IMAGE_LITERAL_BITS + 1], *end = z->runs;
  const uint16_t *symbol = z->literal_code.symbols;
  z->literals[0] = 0;
  for (unsigned n = 1, code = 0; n <= IMAGE_LITERAL_BITS; n++) {
    double_table(z->literals, n);
    first[n] = end;
    for (int i = 0; i < z->literal_code.counts[n]; i++, symbol++, code = next_code(code, n)) {
      if (*symbol < END_OF_BLOCK) *end++ = (image_literal_run){z->literals[code] = n | ONE_LITERAL | *symbol << 8, code};
      else if (*symbol >= FIRST_LENGTH && *symbol <= LAST_LENGTH)
        z->literals[code] = range_entry(n, length_extra_bits(*symbol), length_base(*symbol));
    }
    pairs[n] = end;
    for (unsigned head = 1; head < n; head++) {
      for (const image_literal_run *a = first[head]; a < pairs[head]; a++) {
        for (const image_literal_run *b = first[n - head]; b < first[n - head + 1]; b++) {
          image_literal_run run = {a->entry + (b->entry & 255) + (b->entry >> 8 << 16), a->code | b->code << head};
          z->literals[run.code] = run.entry;
          *end = run, end += b < pairs[n - head];
        }
      }
    }
  }
}

static bool read_code_lengths(bit_reader *r, uint8_t *lengths, int count) {
  static const uint8_t order[PRECODE_SYMBOLS] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
  uint8_t precode_lengths[PRECODE_SYMBOLS] = {0};
  for (int i = 0, n = 4 + take(r, 4); i < n; i++) refill(r), precode_lengths[order[i]] = take(r, 3);
  image_deflate_code precode;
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

static bool read_codes(image_inflater *z, bit_reader *r, int kind) {
  uint8_t lengths[IMAGE_MAX_SYMBOLS + 32];
  int literals = IMAGE_MAX_SYMBOLS, distances = 32;
  if (kind == FIXED) {
    for (int i = 0; i < literals + distances; i++) lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < 288 ? 8 : 5;
  } else {
    literals = FIRST_LENGTH + take(r, 5), distances = 1 + take(r, 5);
    if (kind != DYNAMIC || !read_code_lengths(r, lengths, literals + distances)) return false;
  }
  if (!build_code(&z->literal_code, lengths, literals) || !build_code(&z->distance_code, lengths + literals, distances)) return false;
  fill_literals(z), fill_distances(z);
  return true;
}

// Writes up to 15 bytes more than it is asked to.
IMAGE_INLINE void copy_match(uint8_t *out, size_t distance, size_t length) {
  const uint8_t *from = out - distance, *end = out + length;
  // A pattern is repeated until it is long enough to be copied in whole vectors.
  for (; UNLIKELY(distance < 16); out += distance, distance *= 2) {
    memmove(out, from, 16);
    if (out + distance >= end) return;
  }
  do memcpy(out, out - distance, 16);
  while ((out += 16) < end);
}

// These return where the output ends, or NULL for a fault. They stop once it has reached end.
static uint8_t *copy_stored(bit_reader *r, uint8_t *out, uint8_t *end) {
  consume(r, r->count % 8);
  size_t size = take(r, 16), check = take(r, 16);
  const uint8_t *in = r->next - r->count / 8;
  if ((size ^ check) != 0xffff || in + size > r->end) return NULL;
  *r = (bit_reader){.next = in + size, .end = r->end};
  if (size > (size_t)(end - out)) size = end - out;
  return (uint8_t *)memcpy(out, in, size) + size;
}

IMAGE_INLINE uint8_t *decode_block(const image_inflater *z, bit_reader *reader, uint8_t *start, uint8_t *out, uint8_t *end) {
  bit_reader r = *reader;
  refill(&r);
  uint32_t entry = z->literals[low_bits(r.bits, IMAGE_LITERAL_BITS)];
  // The entry is looked up before the refill, and so does not wait for it.
  while (refill(&r), out < end) {
    if (UNLIKELY(r.next > r.end + 8)) return NULL;
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
      if (!(entry & LITERALS)) goto other;
      uint32_t literals = htole32(entry >> 8);
      memcpy(out, &literals, 4);
      out += (entry & LITERALS) / ONE_LITERAL;
      consume(&r, entry & TAKES);
      entry = z->literals[low_bits(r.bits, IMAGE_LITERAL_BITS)];
    }
    continue;
  other:
    if (out >= end) break;
    refill(&r);
    if (UNLIKELY(!entry)) {
      int symbol = read_symbol(&r, &z->literal_code);
      if (symbol < 0 || symbol > LAST_LENGTH) return NULL;
      if (symbol == END_OF_BLOCK) break;
      if (symbol < END_OF_BLOCK) {
        entry = ONE_LITERAL | symbol << 8;
        continue;
      }
      entry = range_entry(0, length_extra_bits(symbol), length_base(symbol));
    }
    size_t length = take_range(&r, entry);
    if (UNLIKELY(!(entry = z->distances[low_bits(r.bits, IMAGE_DISTANCE_BITS)]))) {
      int symbol = read_symbol(&r, &z->distance_code);
      if (symbol < 0 || symbol >= DISTANCES) return NULL;
      entry = range_entry(0, distance_extra_bits(symbol), distance_base(symbol));
    }
    size_t distance = take_range(&r, entry);
    entry = z->literals[low_bits(r.bits, IMAGE_LITERAL_BITS)];
    if (UNLIKELY(distance > (size_t)(out - start))) return NULL;
    if (length > (size_t)(end - out)) length = end - out;
    copy_match(out, distance, length);
    out += length;
  }
  *reader = r;
  return out;
}

static uint8_t *decode_block_plain(const image_inflater *z, bit_reader *r, uint8_t *start, uint8_t *out, uint8_t *end) {
  return decode_block(z, r, start, out, end);
}
#ifdef IMAGE_X86
IMAGE_AVX2 static uint8_t *decode_block_bmi2(const image_inflater *z, bit_reader *r, uint8_t *start, uint8_t *out, uint8_t *end) {
  return decode_block(z, r, start, out, end);
}
#endif

bool image_inflate(image_inflater *z, const uint8_t *in, size_t in_size, uint8_t *start, size_t out_size, bool avx2) {
  __typeof__(decode_block_plain) *decode = decode_block_plain;
#ifdef IMAGE_X86
  if (avx2) decode = decode_block_bmi2;
#endif
  bit_reader r = {.next = in, .end = in + in_size};
  uint8_t *out = start, *end = start + out_size;
  for (bool last = false; !last && out < end;) {
    refill(&r);
    last = take(&r, 1);
    int kind = take(&r, 2);
    if (kind == STORED) out = copy_stored(&r, out, end);
    else out = read_codes(z, &r, kind) ? decode(z, &r, start, out, end) : NULL;
    // Literals past the end of the output may have taken a few bits. The stream's checksum has more.
    if (!out || overrun(&r)) return false;
  }
  return out >= end;
}
