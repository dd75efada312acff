// Inflates a stream a part at a time. A step that runs out of input is undone, and taken again once there is more.
#include "codes.h"
#include "whole_matches.h"

inflate_method inflate_best_method(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) return INFLATE_FAST_AVX2;
#endif
  return INFLATE_FAST;
}

INLINE size_t position(const bit_reader *r, const uint8_t *in) { return 8 * (r->next - in) - r->count; }

static bit_reader reader_at(const uint8_t *in, size_t in_size, size_t bit) {
  bit_reader r = {.next = in + bit / 8, .end = in + in_size};
  refill(&r);
  consume(&r, bit % 8);
  return r;
}

// Bits that are no code may only seem so because the input ends among them.
static inflate_status failure(const bit_reader *r, const uint8_t *in) {
  return position(r, in) + MAX_CODE_BITS > 8 * (size_t)(r->end - in) ? INFLATE_NEEDS_INPUT : INFLATE_CORRUPT;
}

// Each step returns INFLATE_FULL if nothing but the room for output stands in the way of the next.

static inflate_status read_header(inflate_stream *z, bit_reader r, const uint8_t *in) {
  bool last = take(&r, 1), sound;
  int kind = take(&r, 2);
  if (kind == STORED) {
    consume(&r, r.count % 8);
    z->stored = take(&r, 16);
    sound = (z->stored ^ take(&r, 16)) == 0xffff;
  } else {
    sound = read_codes(&z->codes, &r, kind);
  }
  if (!sound || overrun(&r)) return failure(&r, in);
  if (kind != STORED) fill_matches(&z->table, &z->codes);
  z->bit = position(&r, in), z->last = last, z->phase = kind == STORED ? IN_STORED : IN_CODED;
  return INFLATE_FULL;
}

static inflate_status copy_stored(inflate_stream *z, const uint8_t *in, size_t in_size, uint8_t *out, size_t out_size) {
  size_t size = z->stored;
  if (size > in_size - z->bit / 8) size = in_size - z->bit / 8;
  if (size > out_size - z->out) size = out_size - z->out;
  memcpy(out + z->out, in + z->bit / 8, size);
  z->bit += 8 * size, z->out += size, z->stored -= size;
  if (z->stored == 0) z->phase = AT_HEADER;
  return z->stored > 0 && size == 0 ? INFLATE_NEEDS_INPUT : INFLATE_FULL;
}

static inflate_status decode_symbol(inflate_stream *z, bit_reader r, const uint8_t *in, uint8_t *out) {
  refill(&r);
  int symbol = read_symbol(&r, &z->codes.literal_code);
  if (symbol < 0 || symbol > LAST_LENGTH || overrun(&r)) return failure(&r, in);
  if (symbol < END_OF_BLOCK) {
    out[z->out++] = symbol;
  } else if (symbol == END_OF_BLOCK) {
    z->phase = AT_HEADER;
  } else {
    size_t length = length_base(symbol) + take(&r, length_extra_bits(symbol)), distance = read_distance(&r, &z->codes);
    if (distance - 1 >= z->out - z->first || overrun(&r)) return failure(&r, in);
    copy_match(out + z->out, distance, length);
    z->out += length;
  }
  z->bit = position(&r, in);
  return INFLATE_FULL;
}

inflate_status inflate_more(inflate_stream *z, const uint8_t *in, size_t in_size, uint8_t *out, size_t out_size, inflate_method method) {
  inflate_status status = INFLATE_FULL;
  while (status == INFLATE_FULL && z->out < out_size) {
    bit_reader r = reader_at(in, in_size, z->bit);
    if (z->phase == AT_HEADER) {
      status = z->last ? INFLATE_ENDED : read_header(z, r, in);
    } else if (z->phase == IN_STORED) {
      status = copy_stored(z, in, in_size, out, out_size);
    } else {
      if (method != INFLATE_PLAIN) {
        z->out = (method == INFLATE_FAST ? decode_fast : decode_fast_avx2)(z, &r, out + z->first, out + z->out, out + out_size) - out;
        z->bit = position(&r, in);
      }
      if (z->out < out_size) status = decode_symbol(z, r, in, out);
    }
  }
  return status;
}
