// Carries out a block's sequences. Most are short: their lengths have no bits of their own, and fit one vector each. Such
// a sequence takes one load of bits, two copies of a fixed size, and no branch that depends on its values.
#include "format.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,bmi,bmi2")))
#define KERNEL TARGET INLINE
#define UNLIKELY(condition) __builtin_expect(condition, 0)

enum { LITERALS_VECTOR = 16, MATCH_VECTOR = 32, MOST_SHORT_BYTES = LITERALS_VECTOR + MATCH_VECTOR };
enum { MOST_IN_RUN = UNZSTD_LITERALS_SLACK / LITERALS_VECTOR - 2 };

// The stream is read backwards. `window` is the address, in bits, of the lowest of the next WINDOW_BITS.
typedef struct {
  uint64_t window;
  size_t literal_state, offset_state, match_state;
  __m128i recent;  // The last three offsets, from the latest on.
  const uint8_t *literal;
  uint8_t *out;
} cursor;

KERNEL uint64_t word_at(uint64_t bit) {
  uint64_t word;
  memcpy(&word, (const void *)(uintptr_t)(bit / 8), sizeof word);
  return word;
}

// Once the stream has run out, `window` stays below `last` and the bits are zeros.
KERNEL uint32_t read_bits(cursor *c, uint64_t last, unsigned count) {
  uint64_t word = c->window >= last ? word_at(c->window) >> (c->window % 8 + WINDOW_BITS - count) % 64 : 0;
  c->window -= count;
  return _bzhi_u32(word, count);
}

// An offset's value of 1 to 3 names a recent one, counted from the second if there are no literals. The fourth lane
// has the value less 3, which is the offset otherwise. The move for the latest less one leaves a zero in its place.
#define LANE(n) (0x03020100 + 0x04040404 * (n))
#define MOVE(a, b, c) {LANE(a), LANE(b), LANE(c)}
static const _Alignas(16) uint32_t moves[][4] = {
    {0},           MOVE(0, 1, 2), {0},           MOVE(1, 0, 2),                   // CODE_0
    MOVE(1, 0, 2), MOVE(2, 0, 1), MOVE(2, 0, 1), {0x80808080, LANE(0), LANE(1)},  // CODE_1
    MOVE(3, 0, 1), MOVE(3, 0, 1), MOVE(3, 0, 1), MOVE(3, 0, 1),                   // LARGER_CODE
};

KERNEL size_t next_offset(cursor *c, uint32_t value, size_t move) {
  const __m128i *lanes = (const __m128i *)((const uint64_t *)moves + (move + ODD_VALUE * (size_t)(value & 1)));
  c->recent = _mm_shuffle_epi8(_mm_insert_epi32(c->recent, value - 3, 3), *lanes);
  return (uint32_t)_mm_cvtsi128_si32(c->recent);
}

// Takes what next_offset gave, and returns the true offset, or 0 if it lies before the frame's start.
KERNEL size_t settle_offset(cursor *c, size_t offset, size_t written) {
  if (offset == 0) c->recent = _mm_insert_epi32(c->recent, offset = (uint32_t)_mm_extract_epi32(c->recent, 1) - 1, 0);
  return offset <= written ? offset : 0;
}

// What overlaps its own output repeats, so each copy can be twice as long as the one before.
KERNEL void copy_exactly(uint8_t *out, size_t offset, size_t length) {
  const uint8_t *from = out - offset, *end = out + length;
  for (size_t size; out < end; out += size) memcpy(out, from, size = out - from < end - out ? out - from : end - out);
}

KERNEL void copy_vector(uint8_t *to, const uint8_t *from) { _mm256_storeu_si256((void *)to, _mm256_loadu_si256((const void *)from)); }

// The same, but it may write a vector past the end.
KERNEL void copy_loosely(uint8_t *out, size_t offset, size_t length) {
  const uint8_t *from = out - offset, *end = out + length;
  for (; out < end && out - from < MATCH_VECTOR; out += out - from) copy_vector(out, from);
  for (; out < end; out += MATCH_VECTOR, from += MATCH_VECTOR) copy_vector(out, from);
}

KERNEL uint32_t head_of(const unzstd_state *s) {
  uint32_t head;
  memcpy(&head, s, sizeof head);
  return head;
}

// Carries out up to `count` sequences, for which every buffer must have room, and returns how many are left. It stops
// before a long one. It sets `out` to NULL at an offset that lies outside the frame. Inlined, it would run out of registers.
TARGET static __attribute__((noinline)) size_t run_short(const unzstd_decoder *restrict d, cursor *kept, size_t count, const uint8_t *start) {
  cursor here = *kept, *c = &here;
  for (; count > 0; count--) {
    const unzstd_state *l = &d->states[LITERAL_LENGTHS][c->literal_state], *o = &d->states[OFFSETS][c->offset_state],
                       *m = &d->states[MATCH_LENGTHS][c->match_state];
    uint32_t sum = head_of(l) + head_of(o) + head_of(m);
    if (UNLIKELY(sum & 0xff0000)) break;
    uint64_t bits = word_at(c->window) >> c->window % 8 >> sum % 64;
    c->window += (size_t)(uint8_t)sum - WINDOW_BITS;
    size_t code = o->value, length = m->value;
    c->offset_state = _bzhi_u64(bits, o->bits) + o->next, bits >>= o->bits;
    c->match_state = _bzhi_u64(bits, m->bits) + m->next, bits >>= m->bits;
    memcpy(c->out, c->literal, LITERALS_VECTOR);
    c->literal += l->value, c->out += l->value;
    c->literal_state = _bzhi_u64(bits, l->bits) + l->next, bits >>= l->bits;
    size_t offset = next_offset(c, _bzhi_u32(bits, code) | 1u << code, (uint8_t)(sum >> 8));

    if (UNLIKELY(offset < length || (intptr_t)c->out - (intptr_t)offset < (intptr_t)start)) {
      if (!(offset = settle_offset(c, offset, c->out - start))) return kept->out = NULL, 0;
      copy_loosely(c->out, offset, length);
    } else {
      copy_vector(c->out, c->out - offset);
    }
    c->out += length;
  }
  *kept = here;
  return count;
}

// Each code's count of bits. Its least length follows the greatest of the code before.
typedef struct {
  uint32_t least;
  uint8_t bits;
} length_code;

static const length_code long_literals[] = {
    {16, 1},  {18, 1},  {20, 1},  {22, 1},    {24, 2},    {28, 2},    {32, 3},    {40, 3},     {48, 4},     {64, 6},
    {128, 7}, {256, 8}, {512, 9}, {1024, 10}, {2048, 11}, {4096, 12}, {8192, 13}, {16384, 14}, {32768, 15}, {65536, 16},
};
static const length_code long_matches[] = {
    {33, 0},    {34, 0},    {35, 1},    {37, 1},    {39, 1},     {41, 1},     {43, 2},     {47, 2},
    {51, 3},    {59, 3},    {67, 4},    {83, 4},    {99, 5},     {131, 7},    {259, 8},    {515, 9},
    {1027, 10}, {2051, 11}, {4099, 12}, {8195, 13}, {16387, 14}, {32771, 15}, {65539, 16},
};

KERNEL size_t read_length(cursor *c, uint64_t last, const unzstd_state *s, const length_code *codes, int first_code) {
  if (!s->is_long) return s->value;
  const length_code *code = &codes[s->value - first_code];
  return code->least + read_bits(c, last, code->bits);
}

// Carries out any one sequence, with every check.
KERNEL bool run_one(const unzstd_decoder *d, cursor *c, uint64_t last, bool final, const uint8_t *literals_end, const unzstd_output *out) {
  const unzstd_state *l = &d->states[LITERAL_LENGTHS][c->literal_state], *o = &d->states[OFFSETS][c->offset_state],
                     *m = &d->states[MATCH_LENGTHS][c->match_state];
  uint32_t value = read_bits(c, last, o->value) | 1u << o->value;
  size_t length = read_length(c, last, m, long_matches, SHORT_MATCH_CODES);
  size_t literals = read_length(c, last, l, long_literals, SHORT_LITERAL_CODES);
  if (!final) {
    c->literal_state = l->next + read_bits(c, last, l->bits);
    c->match_state = m->next + read_bits(c, last, m->bits);
    c->offset_state = o->next + read_bits(c, last, o->bits);
  }
  size_t room = out->end - c->out, offset = settle_offset(c, next_offset(c, value, l->move + o->move), c->out - out->start + literals);
  if (literals > (size_t)(literals_end - c->literal) || literals + length > room || offset == 0) return false;
  if (literals + length + MATCH_VECTOR <= room) {
    for (size_t at = 0; at < literals; at += MATCH_VECTOR) copy_vector(c->out + at, c->literal + at);
    copy_loosely(c->out + literals, offset, length);
  } else {
    memcpy(c->out, c->literal, literals);
    copy_exactly(c->out + literals, offset, length);
  }
  c->literal += literals, c->out += literals + length;
  return true;
}

KERNEL size_t least(size_t a, size_t b) { return a < b ? a : b; }

KERNEL bool run_all(unzstd_decoder *d, cursor *c, size_t count, const uint8_t *literals_end, unzstd_input in, const unzstd_output *out) {
  if (in.at == in.end || in.end[-1] == 0) return false;
  const uint64_t last = 8 * (uint64_t)(uintptr_t)in.at - WINDOW_BITS;  // Where the window ends.
  c->window = last + 8 * (in.end - in.at - 1) + (31 - __builtin_clz(in.end[-1]));
  c->literal_state = read_bits(c, last, d->logs[LITERAL_LENGTHS]);
  c->offset_state = read_bits(c, last, d->logs[OFFSETS]);
  c->match_state = read_bits(c, last, d->logs[MATCH_LENGTHS]);
  c->recent = _mm_loadu_si128((const void *)d->recent_offsets);
  while (count > 0 && c->window >= last) {
    // One sequence's room is kept for what the last copy writes past its end.
    size_t fit = (out->end - c->out) / MOST_SHORT_BYTES, left = 1;
    size_t run = least(least(count - 1, MOST_IN_RUN), least((c->window - last) / WINDOW_BITS, fit - (fit > 0)));
    if (run > 0) count -= run - (left = run_short(d, c, run, out->start));
    if (!c->out || c->literal > literals_end || (left > 0 && !run_one(d, c, last, --count == 0, literals_end, out))) return false;
  }
  _mm_storeu_si128((void *)d->recent_offsets, c->recent);
  return count == 0 && c->window == last;
}

TARGET bool unzstd_sequences(unzstd_decoder *d, size_t count, size_t literals, unzstd_input in, unzstd_output *out) {
  cursor c = {.literal = d->literals, .out = out->at};
  if (count > 0 && !run_all(d, &c, count, d->literals + literals, in, out)) return false;
  size_t rest = d->literals + literals - c.literal;
  if (rest > (size_t)(out->end - c.out)) return false;
  out->at = (uint8_t *)memcpy(c.out, c.literal, rest) + rest;
  return true;
}
#else
bool unzstd_sequences(unzstd_decoder *d, size_t count, size_t literals, unzstd_input in, unzstd_output *out) { return false; }
#endif
