// Huffman decoding in 32 places of one scan at once.
//
// Only the first lane knows where a symbol starts. The others guess, and give nonsense at first. But a decoder that
// is once in the right place stays right, and that happens by chance within a few MCUs. jpeg_baseline_scan.c finds
// out where it did.
//
// The codes are looked up in registers, since gathers are slow on AMD's processors, and on many of Intel's since the
// microcode against Downfall.
#include "jpeg_baseline.h"

#ifdef IMAGE_X86

enum {
  OVERLAP_BITS = 600,   // how far a lane should run into the next one's part, where that is still wrong
  FEWEST_BUSY = 3,      // Fewer lanes than this are slower than the walker.
  LOADED_BITS = 128 - 7,
  SYMBOLS_A_LOAD = 8,  // They nearly always fit in the loaded bits, and half as many always do.
};

_Static_assert(IMAGE_SCAN_SLACK > BASELINE_LAP_TOKENS * 4 + 16, "a lap may start at the end of the scan");

#define UNROLLED(i, n) _Pragma("GCC unroll 8") for (int i = 0; i < (n); i++)
#define ODD_WORDS 0xaaaaaaaa

// A lane has a word in most vectors. What needs a double word takes two: one for the even lanes, and one for the odd.
typedef struct {
  __m512i bit[2];
  __m512i reach;
  __m512i block;  // the block within the MCU << 2 | its AC code
  __m512i code;   // of the next symbol, in the low 2 bits
} lane_state;

typedef struct {
  __m512i limits[4];
  __m512i common_spare, common_offsets, common_symbols[2];  // enough for the codes up to common_length
  __m512i next_block, next_code;  // by lane_state.block: what follows the end of that block
  const baseline_codes *codes;
} lane_tables;

// The tokens of a lap. A double word has two values or four reaches of one lane.
typedef struct {
  __m512i values[2][BASELINE_LAP_TOKENS / 2], reaches[2][BASELINE_LAP_TOKENS / 4];
} lap_tokens;

BASELINE_KERNEL __m512i words(int value) { return _mm512_set1_epi16(value); }
BASELINE_KERNEL __m512i dwords(int value) { return _mm512_set1_epi32(value); }
BASELINE_KERNEL __m512i look_up(__m512i table, __m512i index) { return _mm512_permutexvar_epi16(index, table); }

// Loads 16 bytes from each of 16 places. Double word i of out[j] is double word j of from[i].
BASELINE_KERNEL void load_columns(const void *const from[16], __m512i out[4]) {
  __m512i r[4];
  UNROLLED(i, 4) {
    r[i] = _mm512_castsi128_si512(_mm_loadu_si128(from[i]));
    r[i] = _mm512_inserti32x4(r[i], _mm_loadu_si128(from[i + 4]), 1);
    r[i] = _mm512_inserti32x4(r[i], _mm_loadu_si128(from[i + 8]), 2);
    r[i] = _mm512_inserti32x4(r[i], _mm_loadu_si128(from[i + 12]), 3);
  }
  __m512i a = _mm512_unpacklo_epi32(r[0], r[1]), b = _mm512_unpacklo_epi32(r[2], r[3]);
  __m512i c = _mm512_unpackhi_epi32(r[0], r[1]), d = _mm512_unpackhi_epi32(r[2], r[3]);
  out[0] = _mm512_unpacklo_epi64(a, b), out[1] = _mm512_unpackhi_epi64(a, b);
  out[2] = _mm512_unpacklo_epi64(c, d), out[3] = _mm512_unpackhi_epi64(c, d);
}

// A window is a lane's next 128 bits. Shifting it fills the end with nonsense.
BASELINE_KERNEL void shift_window(__m512i window[4], __m512i bits) {
  UNROLLED(i, 4) window[i] = _mm512_shldv_epi32(window[i], i < 3 ? window[i + 1] : window[i], bits);
}

BASELINE_KERNEL void load_window(__m512i window[4], const uint8_t *data, __m512i bit) {
#define REVERSED(i) (i ^ 3)
  uint32_t bytes[16] __attribute__((aligned(64)));
  __m512i byte = _mm512_srli_epi32(bit, 3);
  // Going through memory spares the vector units. Intel's are slow to load from the upper half of a whole store.
  _mm256_store_si256((void *)bytes, _mm512_castsi512_si256(byte));
  _mm256_store_si256((void *)(bytes + 8), _mm512_extracti64x4_epi64(byte, 1));
  __asm__("" : "+m"(bytes));
  const void *from[16];
  for (int i = 0; i < 16; i++) from[i] = data + ((volatile uint32_t *)bytes)[i];
  load_columns(from, window);
  UNROLLED(i, 4) window[i] = _mm512_shuffle_epi8(window[i], BASELINE_BYTES(REVERSED));
  shift_window(window, _mm512_and_si512(bit, dwords(7)));
}

BASELINE_KERNEL __m512i find_rare_symbol(const baseline_codes *codes, __m512i found, __m512i code) {
  __m512i offset =
      _mm512_permutex2var_epi16(_mm512_loadu_si512(codes->offsets), found, _mm512_loadu_si512(codes->offsets + 32));
  __m512i place = _mm512_add_epi16(code, offset), parts[BASELINE_SYMBOLS / 128];
  UNROLLED(i, BASELINE_SYMBOLS / 128) {
    const uint8_t *part = codes->symbols + 128 * i;
    parts[i] = _mm512_permutex2var_epi8(_mm512_loadu_si512(part), place, _mm512_loadu_si512(part + 64));
  }
  __m512i symbol = _mm512_mask_mov_epi16(parts[0], _mm512_test_epi16_mask(place, words(128)), parts[1]);
  return _mm512_mask_mov_epi16(symbol, _mm512_test_epi16_mask(place, words(256)), parts[2]);
}

// Returns the symbol whose code starts the prefix, in the low byte. spare is how many of the 16 bits follow the code.
BASELINE_KERNEL __m512i find_symbol(const lane_state *s, const lane_tables *t, __m512i prefix, __m512i *spare) {
  // The average of a prefix and an inverted limit has its top bit set unless the prefix is the smaller.
  __m512i found = s->code;
  UNROLLED(level, 4) found = _mm512_shldi_epi16(found, _mm512_avg_epu16(prefix, look_up(t->limits[level], found)), 1);
  *spare = _mm512_andnot_si512(found, words(15));
  __m512i code = _mm512_srlv_epi16(prefix, *spare);
  if (__builtin_expect(_mm512_cmplt_epu16_mask(*spare, t->common_spare) != 0, 0))
    return find_rare_symbol(t->codes, found, code);
  __m512i place = _mm512_add_epi16(code, _mm512_permutexvar_epi8(found, t->common_offsets));
  return _mm512_permutex2var_epi8(t->common_symbols[0], place, t->common_symbols[1]);
}

// The even lanes' double words give their high or low half, and so do the odd lanes'.
BASELINE_KERNEL __m512i high_words(__m512i even, __m512i odd) {
  return _mm512_mask_mov_epi16(_mm512_srli_epi32(even, 16), ODD_WORDS, odd);
}
BASELINE_KERNEL __m512i low_words(__m512i even, __m512i odd) {
  return _mm512_mask_mov_epi16(even, ODD_WORDS, _mm512_slli_epi32(odd, 16));
}

// Reads one symbol in each lane. Returns its length with the magnitude.
BASELINE_KERNEL __m512i read_symbol(lane_state *s, const lane_tables *t, __m512i window[2][4], __m512i *value,
                                    __m512i *reach) {
#define MAGNITUDE_BITS(size) (size % 16 < BASELINE_SIZE_OF_DAMAGE ? size % 16 : 0)
#define STEP(size) \
  (size % 16 == BASELINE_SIZE_OF_END      ? BASELINE_END_OF_BLOCK \
   : size % 16 == BASELINE_SIZE_OF_DAMAGE ? BASELINE_DAMAGE \
                                          : 1)
  __m512i prefix = high_words(window[0][0], window[1][0]), spare;
  __m512i symbol = find_symbol(s, t, prefix, &spare);
  __m512i size = (symbol & words(15)) | words(0x8000);  // The high byte looks up zero.
  __m512i run = _mm512_and_si512(_mm512_srli_epi16(symbol, 4), words(15));

  *reach = _mm512_add_epi16(_mm512_add_epi16(s->reach, _mm512_shuffle_epi8(BASELINE_BYTES(STEP), size)), run);
  __mmask32 ended = _mm512_cmpge_epu16_mask(*reach, words(DCTSIZE2));
  s->reach = _mm512_mask_mov_epi16(*reach, ended, words(0));
  s->code = _mm512_mask_permutexvar_epi16(s->block, ended, s->block, t->next_code);
  s->block = _mm512_mask_permutexvar_epi16(s->block, ended, s->block, t->next_block);

  // A magnitude that starts with a zero is negative, in ones' complement.
  __m512i bits = _mm512_shuffle_epi8(BASELINE_BYTES(MAGNITUDE_BITS), size);
  __m512i magnitude = _mm512_shrdv_epi16(low_words(window[0][0], window[1][0]), prefix, spare);
  __m512i sign = _mm512_srai_epi16(_mm512_xor_si512(magnitude, words(-1)), 15);
  *value = _mm512_sub_epi16(_mm512_shldv_epi16(sign, magnitude, bits), sign);

  __m512i length = _mm512_add_epi16(_mm512_sub_epi16(words(16), spare), bits);
  shift_window(window[0], length);
  shift_window(window[1], _mm512_srli_epi32(length, 16));
  return length;
}

// Reads count symbols from one load, as the lap's tokens from first. Returns false, and leaves the state as it was, if
// they take more bits than that.
BASELINE_KERNEL bool read_symbols(lane_state *state, const lane_tables *t, const uint8_t *data, lap_tokens *out,
                                  int first, const int count) {
  lane_state s = *state;
  __m512i window[2][4], length = words(0), values[2], reaches[4];
  UNROLLED(i, 2) load_window(window[i], data, s.bit[i]);
  UNROLLED(i, count) {
    length = _mm512_add_epi16(length, read_symbol(&s, t, window, &values[i % 2], &reaches[i % 4]));
    if (i % 2 == 1) {
      out->values[0][first / 2 + i / 2] = _mm512_unpacklo_epi16(values[0], values[1]);
      out->values[1][first / 2 + i / 2] = _mm512_unpackhi_epi16(values[0], values[1]);
    }
    if (i % 4 == 3) {
      __m512i early = _mm512_or_si512(reaches[0], _mm512_slli_epi16(reaches[1], 8));
      __m512i late = _mm512_or_si512(reaches[2], _mm512_slli_epi16(reaches[3], 8));
      out->reaches[0][first / 4 + i / 4] = _mm512_unpacklo_epi16(early, late);
      out->reaches[1][first / 4 + i / 4] = _mm512_unpackhi_epi16(early, late);
    }
  }
  if (__builtin_expect(_mm512_cmpgt_epu16_mask(length, words(LOADED_BITS)) != 0, 0)) return false;
  s.bit[0] = _mm512_add_epi32(s.bit[0], _mm512_and_si512(length, dwords(0xffff)));
  s.bit[1] = _mm512_add_epi32(s.bit[1], _mm512_srli_epi32(length, 16));
  *state = s;
  return true;
}

// Writes 64 bytes for each lane. Unpacking has dealt the lanes to low and high four at a time.
BASELINE_KERNEL void store_lanes(const __m512i low[16], const __m512i high[16], void *out, size_t stride) {
  for (int four = 0; four < BASELINE_LANES / 4; four++) {
    const void *from[16];
    for (int i = 0; i < 16; i++) from[i] = (const __m128i *)&(four % 2 ? high : low)[i] + four / 2;
    __m512i lanes[4];
    load_columns(from, lanes);
    UNROLLED(i, 4) _mm512_storeu_si512((uint8_t *)out + (4 * four + i) * stride, lanes[i]);
  }
}

BASELINE_KERNEL void note_places(const lane_state *s, baseline_checkpoint *c) {
  UNROLLED(i, 2) _mm512_storeu_si512(c->bit[i], s->bit[i]);
  _mm512_storeu_si512(c->reach, s->reach);
  _mm512_storeu_si512(c->block, _mm512_srli_epi16(s->block, 2));
}

BASELINE_KERNEL void run_lap(lane_state *s, const lane_tables *t, const uint8_t *data, const baseline_lanes *lanes,
                             int number) {
  enum { HALF = SYMBOLS_A_LOAD / 2 };
  lap_tokens lap;
  for (int i = 0; i < BASELINE_LAP_TOKENS; i += SYMBOLS_A_LOAD) {
    if (!read_symbols(s, t, data, &lap, i, SYMBOLS_A_LOAD))
      for (int j = i; j < i + SYMBOLS_A_LOAD; j += HALF) read_symbols(s, t, data, &lap, j, HALF);
    unsigned done = number * BASELINE_LAP_TOKENS + i + SYMBOLS_A_LOAD;
    if (done % BASELINE_INTERVAL_TOKENS == 0) note_places(s, &lanes->checkpoints[done / BASELINE_INTERVAL_TOKENS]);
  }
  __asm__("" : "+m"(lap));  // Loading the quarters of a vector is cheaper than shuffling them.
  baseline_tokens out = baseline_after(lanes->tokens, number * BASELINE_LAP_TOKENS);
  size_t stride = lanes->stride;
  store_lanes(lap.reaches[0], lap.reaches[1], out.reaches, stride);
  store_lanes(lap.values[0], lap.values[1], out.values, 2 * stride);
  store_lanes(lap.values[0] + 16, lap.values[1] + 16, out.values + 32, 2 * stride);
}

BASELINE_KERNEL lane_tables load_tables(const baseline_scan *scan) {
  lane_tables t = {.codes = scan->codes, .common_spare = words(16 - scan->codes->common_length)};
  memcpy(t.limits, scan->codes->limits, sizeof t.limits);
  memcpy(t.common_symbols, scan->codes->symbols, sizeof t.common_symbols);
  uint8_t offsets[64];
  for (int i = 0; i < 64; i++) offsets[i] = scan->codes->offsets[i];
  t.common_offsets = _mm512_loadu_si512(offsets);
  uint16_t blocks[32] = {0}, codes[32] = {0};
  for (int i = 0; i < scan->mcu_blocks; i++) {
    int at = i << 2 | scan->ac[i], after = (i + 1) % scan->mcu_blocks;
    blocks[at] = after << 2 | scan->ac[after], codes[at] = scan->dc[after];
  }
  t.next_block = _mm512_loadu_si512(blocks), t.next_code = _mm512_loadu_si512(codes);
  return t;
}

IMAGE_AVX512 int image_baseline_run_lanes(const baseline_lanes *lanes, const baseline_scan *scan, baseline_place from,
                                          uint32_t until) {
  const lane_tables t = load_tables(scan);
  lane_state s = {.reach = words(from.reach), .block = words(from.block << 2 | scan->ac[from.block])};
  s.code = from.reach ? s.block : words(scan->dc[from.block]);
  uint32_t part = (until - from.bit) / BASELINE_LANES;
  __m512i ends[2];
  UNROLLED(i, 2) {
#define LANE(j) (2 * j + i)
    s.bit[i] = _mm512_add_epi32(dwords(from.bit), _mm512_mullo_epi32(dwords(part), BASELINE_DWORDS(LANE)));
    ends[i] = _mm512_min_epu32(_mm512_add_epi32(s.bit[i], dwords(part + OVERLAP_BITS)), dwords(until));
  }
  note_places(&s, lanes->checkpoints);
  for (int lap = 0;; lap++) {
    int busy = 0;
    UNROLLED(i, 2) {
      busy += __builtin_popcount(_mm512_cmplt_epu32_mask(s.bit[i], ends[i]));
      s.bit[i] = _mm512_min_epu32(s.bit[i], dwords(scan->bits + 1));  // A lane that has left the scan stays near it.
    }
    if (busy < FEWEST_BUSY || lap == lanes->most_laps) return lap * BASELINE_LAP_TOKENS / BASELINE_INTERVAL_TOKENS;
    run_lap(&s, &t, scan->data, lanes, lap);
  }
}

#endif
