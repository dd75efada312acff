// The fast path of stream.c, which follows codes.h.
//
// Text is mostly short matches. Usually each costs two lookups, one after the other, and the choice between a match and
// a literal is a branch that cannot be predicted. Here one lookup yields a literal or a whole match, and both run the
// same instructions.
//
// Where takes is not 0, it is how many bits the entry takes. Those after code_bits are added to base, which gives the
// distance. A literal is a match of length 1 from anywhere, over which the low byte of base is then written.
// Where takes is 0, the entry is a length alone: code_bits for its code, length for its extra bits, and its base.
// If code_bits is 0 too, the symbol is left to the plain decoder.

// Every match is copied as so many bytes.
enum { COPIED = 32 };

typedef struct {
  uint16_t code, base;
  uint8_t bits, extra_bits;
} partial_code;

static void fill_matches(inflate_match_table *t, const inflate_codes *z) {
  // The distances whose codes have n bits start at first[n].
  partial_code distances[DISTANCES], *first[MATCH_BITS + 1], *last = distances;
  const uint16_t *symbol = z->distance_code.symbols;
  for (unsigned n = 1, code = 0; n < MATCH_BITS; first[++n] = last) {
    first[n] = last;
    for (int i = 0; i < z->distance_code.counts[n]; i++, symbol++, code = next_code(code, n))
      if (*symbol < DISTANCES) *last++ = (partial_code){code, distance_base(*symbol), n, distance_extra_bits(*symbol)};
  }

  partial_code lengths[COPIED], *end = lengths;  // each with its extra bits as part of its code
  symbol = z->literal_code.symbols;
  t->takes[0] = 0, t->matches[0] = (inflate_match){0};
  for (unsigned n = 1, code = 0; n <= MATCH_BITS; n++) {
    size_t half = 1 << (n - 1);
    memcpy(t->takes + half, t->takes, half);
    memcpy(t->matches + half, t->matches, half * sizeof *t->matches);
    for (const partial_code *l = lengths; l < end; l++) {
      if (l->bits >= n) continue;
      for (const partial_code *d = first[n - l->bits]; d < first[n - l->bits + 1]; d++) {
        if (d->base < l->base) continue;  // It may overlap its own output.
        t->takes[l->code | d->code << l->bits] = n + d->extra_bits;
        t->matches[l->code | d->code << l->bits] = (inflate_match){n, l->base, d->base};
      }
    }
    for (int i = 0; i < z->literal_code.counts[n]; i++, symbol++, code = next_code(code, n)) {
      if (*symbol < END_OF_BLOCK) {
        t->takes[code] = n, t->matches[code] = (inflate_match){n, 1, 512 | *symbol};
      } else if (*symbol >= FIRST_LENGTH && *symbol <= LAST_LENGTH) {
        unsigned extra_bits = length_extra_bits(*symbol), base = length_base(*symbol);
        t->matches[code] = (inflate_match){n, extra_bits, base};
        for (unsigned extra = 0; extra < 1u << extra_bits && base + extra <= COPIED && n + extra_bits < MATCH_BITS; extra++)
          *end++ = (partial_code){code | extra << n, base + extra, n + extra_bits, 0};
      }
    }
  }
}

// Decodes symbols while both buffers have room, and stops before any that is rare or wrong. With near_start, a match
// could reach back past the start of the stream.
INLINE uint8_t *decode_matches(const inflate_stream *z, bit_reader *reader, const uint8_t *start, uint8_t *out, const uint8_t *end,
                               bool near_start) {
  const inflate_match_table *t = &z->table;
  bit_reader r = *reader;
  refill(&r);
  size_t index = low_bits(r.bits, MATCH_BITS);
  // Two entries take up to 50 of the 64 bits in sight, so the next index does not wait for the refill.
  while (out < end && r.next + 16 <= r.end) {
    refill(&r);
#pragma GCC unroll 2
    for (int i = 0; i < 2; i++) {
      unsigned takes = t->takes[index];
      if (UNLIKELY(!takes)) goto other;
      const inflate_match *m = &t->matches[index];
      size_t length = m->length, distance = m->base + (low_bits(r.bits, takes) >> m->code_bits);
      if (near_start && UNLIKELY((length > 1) & (distance > (size_t)(out - start)))) goto done;
      consume(&r, takes);
      index = low_bits(r.bits, MATCH_BITS);
      uint8_t __attribute__((vector_size(COPIED))) bytes;
      memcpy(&bytes, out - distance, COPIED);
      memcpy(out, &bytes, COPIED);
      out[2 * length - 2] = distance;  // That is past the end of any match.
      out += length;
    }
    continue;
  other:
    refill(&r);
    inflate_match m = t->matches[index];
    if (!m.code_bits) break;
    bit_reader after = r;
    size_t length = take_range(&after, range_entry(m.code_bits, m.length, m.base)), distance = read_distance(&after, &z->codes);
    if (distance - 1 >= (size_t)(out - start)) break;
    copy_match(out, distance, length);
    out += length, r = after;
    index = low_bits(r.bits, MATCH_BITS);
  }
done:
  *reader = r;
  return out;
}

INLINE uint8_t *decode_any_matches(const inflate_stream *z, bit_reader *r, const uint8_t *start, uint8_t *out, const uint8_t *end) {
  if (out - start >= INFLATE_WINDOW) return decode_matches(z, r, start, out, end, false);
  return decode_matches(z, r, start, out, end - start > INFLATE_WINDOW ? start + INFLATE_WINDOW : end, true);
}

static uint8_t *decode_fast(const inflate_stream *z, bit_reader *r, const uint8_t *start, uint8_t *out, const uint8_t *end) {
  return decode_any_matches(z, r, start, out, end);
}

#ifdef __x86_64__
AVX2 static uint8_t *decode_fast_avx2(const inflate_stream *z, bit_reader *r, const uint8_t *start, uint8_t *out, const uint8_t *end) {
  return decode_any_matches(z, r, start, out, end);
}
#else
#define decode_fast_avx2 decode_fast
#endif
