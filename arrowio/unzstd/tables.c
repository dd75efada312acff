// The FSE tables that start a block's sequences.
#include "format.h"
#include "library.h"

enum { PREDEFINED, ONE_CODE, DESCRIBED, REPEATED };
enum { MOST_CODES = 53, RARE = -1 };

typedef struct {
  unsigned last_code, most_log, usual_log;
  int window_bits;  // The table's part of WINDOW_BITS.
  short usual[MOST_CODES];
} alphabet;

static const alphabet alphabets[] = {
    [LITERAL_LENGTHS] = {35, 9, 6, 9, {4, 3, [2 ... 12] = 2, [13 ... 15] = 1, [16 ... 24] = 2, 3, 2, [27 ... 31] = 1, [32 ... 35] = RARE}},
    [OFFSETS] = {31, 8, 5, WINDOW_BITS - 18, {[0 ... 5] = 1, [6 ... 8] = 2, [9 ... 23] = 1, [24 ... 28] = RARE}},
    [MATCH_LENGTHS] = {52, 9, 6, 9, {1, 4, 3, [3 ... 8] = 2, [9 ... 45] = 1, [46 ... 52] = RARE}},
};

// Returns a code's state, as it would be if the next took no bits.
static unzstd_state state_of(int table, int code) {
  unzstd_state s = {.spare = alphabets[table].window_bits, .value = code};
  if (table == LITERAL_LENGTHS && code == 0) s.move = WITHOUT_LITERALS;
  if (table == OFFSETS) s.spare -= code, s.move = code == 0 ? CODE_0 : code == 1 ? CODE_1 : LARGER_CODE;
  else s.is_long = code >= (table == LITERAL_LENGTHS ? SHORT_LITERAL_CODES : SHORT_MATCH_CODES);
  if (table == MATCH_LENGTHS && !s.is_long) s.value += LEAST_MATCH;
  return s;
}

// The counts must sum to 2^log, with RARE as one.
static void build(unzstd_decoder *d, int table, const short *counts, unsigned last_code, unsigned log) {
  const unsigned size = 1 << log, step = size / 2 + size / 8 + 3;
  uint8_t codes[UNZSTD_STATES];
  uint16_t seen[MOST_CODES];
  unzstd_state plain[MOST_CODES];
  unsigned first_rare = size, at = 0;
  for (unsigned code = 0; code <= last_code; code++) {
    plain[code] = state_of(table, code);
    seen[code] = counts[code] == RARE ? 1 : counts[code];
    if (counts[code] == RARE) codes[--first_rare] = code;
  }
  for (unsigned code = 0; code <= last_code; code++) {
    for (int i = 0; i < counts[code]; i++) {
      codes[at] = code;
      do at = (at + step) & (size - 1);
      while (at >= first_rare);
    }
  }
  for (unsigned i = 0; i < size; i++) {
    unsigned rank = seen[codes[i]]++, bits = log - (31 - __builtin_clz(rank));
    unzstd_state *s = &d->states[table][i];
    *s = plain[codes[i]];
    s->bits = bits, s->spare = plain[codes[i]].spare - bits, s->next = (rank << bits) - size;
  }
  d->logs[table] = log;
}

static bool read_table(unzstd_decoder *d, int table, int mode, unzstd_input *in) {
  const alphabet *a = &alphabets[table];
  if (mode == PREDEFINED) {
    build(d, table, a->usual, a->last_code, a->usual_log);
  } else if (mode == ONE_CODE) {
    uint64_t code;
    if (!take(in, 1, &code) || code > a->last_code) return false;
    d->states[table][0] = state_of(table, code), d->logs[table] = 0;
  } else if (mode == DESCRIBED) {
    short counts[MOST_CODES];
    unsigned last_code = a->last_code, log;
    size_t size = FSE_readNCount_bmi2(counts, &last_code, &log, in->at, in->end - in->at, WITH_BMI2);
    if (size > (size_t)(in->end - in->at) || log > a->most_log) return false;
    in->at += size;
    build(d, table, counts, last_code, log);
  }
  return d->logs[table] >= 0;
}

ptrdiff_t unzstd_tables(unzstd_decoder *d, unzstd_input *in) {
  uint64_t first, rest, modes;
  if (!take(in, 1, &first) || !take(in, first == 255 ? 2 : first >> 7, &rest)) return -1;
  ptrdiff_t count = first == 255 ? rest + 0x7f00 : first < 128 ? first : (first - 128) * 256 + rest;
  if (count == 0) return in->at == in->end ? 0 : -1;
  if (!take(in, 1, &modes) || modes & 3) return -1;
  for (int table = LITERAL_LENGTHS; table <= MATCH_LENGTHS; table++) {
    if (!read_table(d, table, modes >> (6 - 2 * table) & 3, in)) return -1;
  }
  return count;
}
