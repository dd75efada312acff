// Inflates the start of a deflate stream that is all in memory.
//
// A photograph's stream is mostly literals of about 5 bits, and each lookup must wait for the one before it. So one
// lookup yields up to three literals.
#include "codes.h"

// An entry for literals has, from its low end, 6 bits for how many bits it takes, 2 for their count, and then the
// literals. The end of the block has an entry of 0, as all that is rare does.
enum { ONE_LITERAL = 1 << 6, LITERALS = 3 << 6 };

static void fill_literals(inflate_prefix_tables *z) {
  // The runs of n bits are one literal from first[n], two from pairs[n], and end at first[n + 1].
  inflate_literal_run *first[LITERAL_BITS + 1], *pairs[LITERAL_BITS + 1], *end = z->runs;
  const uint16_t *symbol = z->codes.literal_code.symbols;
  z->literals[0] = 0;
  for (unsigned n = 1, code = 0; n <= LITERAL_BITS; n++) {
    double_table(z->literals, n);
    first[n] = end;
    for (int i = 0; i < z->codes.literal_code.counts[n]; i++, symbol++, code = next_code(code, n)) {
      if (*symbol < END_OF_BLOCK) *end++ = (inflate_literal_run){z->literals[code] = n | ONE_LITERAL | *symbol << 8, code};
      else if (*symbol >= FIRST_LENGTH && *symbol <= LAST_LENGTH)
        z->literals[code] = range_entry(n, length_extra_bits(*symbol), length_base(*symbol));
    }
    pairs[n] = end;
    for (unsigned head = 1; head < n; head++) {
      for (const inflate_literal_run *a = first[head]; a < pairs[head]; a++) {
        for (const inflate_literal_run *b = first[n - head]; b < first[n - head + 1]; b++) {
          inflate_literal_run run = {a->entry + (b->entry & 255) + (b->entry >> 8 << 16), a->code | b->code << head};
          z->literals[run.code] = run.entry;
          *end = run, end += b < pairs[n - head];
        }
      }
    }
  }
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

INLINE uint8_t *decode_block(const inflate_prefix_tables *z, bit_reader *reader, uint8_t *start, uint8_t *out, uint8_t *end) {
  bit_reader r = *reader;
  refill(&r);
  uint32_t entry = z->literals[low_bits(r.bits, LITERAL_BITS)];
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
      entry = z->literals[low_bits(r.bits, LITERAL_BITS)];
    }
    continue;
  other:
    if (out >= end) break;
    refill(&r);
    if (UNLIKELY(!entry)) {
      int symbol = read_symbol(&r, &z->codes.literal_code);
      if (symbol < 0 || symbol > LAST_LENGTH) return NULL;
      if (symbol == END_OF_BLOCK) break;
      if (symbol < END_OF_BLOCK) {
        entry = ONE_LITERAL | symbol << 8;
        continue;
      }
      entry = range_entry(0, length_extra_bits(symbol), length_base(symbol));
    }
    size_t length = take_range(&r, entry), distance = read_distance(&r, &z->codes);
    entry = z->literals[low_bits(r.bits, LITERAL_BITS)];
    if (UNLIKELY(distance - 1 >= (size_t)(out - start))) return NULL;
    if (length > (size_t)(end - out)) length = end - out;
    copy_match(out, distance, length);
    out += length;
  }
  *reader = r;
  return out;
}

static uint8_t *decode_block_plain(const inflate_prefix_tables *z, bit_reader *r, uint8_t *start, uint8_t *out, uint8_t *end) {
  return decode_block(z, r, start, out, end);
}
#ifdef __x86_64__
AVX2 static uint8_t *decode_block_bmi2(const inflate_prefix_tables *z, bit_reader *r, uint8_t *start, uint8_t *out, uint8_t *end) {
  return decode_block(z, r, start, out, end);
}
#endif

bool inflate_prefix(inflate_prefix_tables *z, const uint8_t *in, size_t in_size, uint8_t *start, size_t out_size, bool avx2) {
  __typeof__(decode_block_plain) *decode = decode_block_plain;
#ifdef __x86_64__
  if (avx2) decode = decode_block_bmi2;
#endif
  bit_reader r = {.next = in, .end = in + in_size};
  uint8_t *out = start, *end = start + out_size;
  for (bool last = false; !last && out < end;) {
    refill(&r);
    last = take(&r, 1);
    int kind = take(&r, 2);
    if (kind == STORED) out = copy_stored(&r, out, end);
    else if (!read_codes(&z->codes, &r, kind)) return false;
    else fill_literals(z), out = decode(z, &r, start, out, end);
    // Literals past the end of the output may have taken a few bits. The stream's checksum has more.
    if (!out || overrun(&r)) return false;
  }
  return out >= end;
}
