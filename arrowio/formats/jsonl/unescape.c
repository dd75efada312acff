#include "unescape.h"

#if defined(__x86_64__) || defined(__aarch64__)

enum { BLOCK = 64, LONGEST_ESCAPE = 12 };

// Each is 1 + the digit's value.
static const uint8_t hex[256] = {['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['A'] = 11, 12, 13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};

// Returns the value of the \u escape at p, or a negative number.
static inline int32_t code_unit(const uint8_t *p) {
  uint32_t unit = (hex[p[2]] - 1u) << 12 | (hex[p[3]] - 1u) << 8 | (hex[p[4]] - 1u) << 4 | (hex[p[5]] - 1u);
  return p[0] == '\\' && p[1] == 'u' ? (int32_t)unit : -1;
}

// Decodes one \u escape, or a surrogate pair of them, if there is one at *in.
static inline bool decode_point(const uint8_t **in, uint8_t **out) {
  int32_t c = code_unit(*in);
  if (c < 0) return false;
  if (c >> 11 == 0xd800 >> 11) {
    int32_t low = code_unit(*in + 6);
    if (c >= 0xdc00 || low >> 10 != 0xdc00 >> 10) return false;
    c = 0x10000 + ((c & 0x3ff) << 10 | (low & 0x3ff)), *in += 6;
  }
  uint8_t *p = *out;
  if (c < 0x80) *p++ = c;
  else if (c < 0x800) *p++ = 0xc0 | c >> 6;
  else if (c < 0x10000) *p++ = 0xe0 | c >> 12;
  else *p++ = 0xf0 | c >> 18, *p++ = 0x80 | (c >> 12 & 0x3f);
  if (c >= 0x800) *p++ = 0x80 | (c >> 6 & 0x3f);
  if (c >= 0x80) *p++ = 0x80 | (c & 0x3f);
  *in += 6, *out = p;
  return true;
}

// Decodes a run of \u escapes, and the single spaces and marks between them. Returns false if there is none.
static inline bool decode_points(const uint8_t **in, const uint8_t *end, uint8_t **out) {
  const uint8_t *first = *in;
  while (end - *in > LONGEST_ESCAPE && decode_point(in, out))
    if (**in != '\\' && **in != '"') *(*out)++ = *(*in)++;
  return *in > first;
}

// For each mask of eight bytes, the shuffle that drops them.
static uint64_t dropping[256];

bool jsonl_init_vectors(void) {
  for (int mask = 0; mask < 256; mask++)
    for (int i = 7; i >= 0; i--)
      if (!(mask >> i & 1)) dropping[mask] = dropping[mask] << 8 | i;
#ifdef __x86_64__
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi");
#else
  return true;
#endif
}

// Returns the backslashes that begin escapes: every second one of each run. An addition clears the runs that start at
// even places.
static inline uint64_t escape_starts(uint64_t backslashes) {
  const uint64_t even = 0x5555555555555555;
  uint64_t from_odd = backslashes & (backslashes + (backslashes & ~(backslashes << 1) & even));
  return backslashes & (even ^ from_odd);
}

// Each escape has a place of its own by the exclusive or of its halves. Only \f would share one, and it is rare.
#define SPELLINGS '"', 0, 0, 't', 'b', 'r', 0, 0, 'n', '\\', 0, 0, 0, '/', 0, 0
#define MEANINGS '"', 0, 0, '\t', '\b', '\r', 0, 0, '\n', '\\', 0, 0, 0, '/', 0, 0

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,bmi,popcnt")))

TARGET static inline uint32_t equal(__m256i a, __m256i b) { return _mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b)); }

// Replaces the escaped bytes by what they stand for, and returns those that it does not know.
TARGET static inline uint32_t translate(__m256i *bytes, uint32_t escaped) {
  const __m128i spellings = _mm_setr_epi8(SPELLINGS), meanings = _mm_setr_epi8(MEANINGS);
  const __m256i own_byte = _mm256_setr_epi64x(0, 0x0101010101010101, 0x0202020202020202, 0x0303030303030303);
  const __m256i own_bit = _mm256_set1_epi64x(0x8040201008040201);
  __m256i place = _mm256_and_si256(_mm256_xor_si256(*bytes, _mm256_srli_epi16(*bytes, 4)), _mm256_set1_epi8(15));
  uint32_t known = equal(*bytes, _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(spellings), place));
  __m256i chosen = _mm256_and_si256(_mm256_shuffle_epi8(_mm256_set1_epi32(escaped), own_byte), own_bit);
  *bytes = _mm256_blendv_epi8(*bytes, _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(meanings), place),
                              _mm256_cmpeq_epi8(chosen, own_bit));
  return escaped & ~known;
}

TARGET static inline uint8_t *write_eight(uint8_t *out, __m128i bytes, uint8_t dropped) {
  _mm_storel_epi64((void *)out, _mm_shuffle_epi8(bytes, _mm_loadl_epi64((const void *)&dropping[dropped])));
  return out + 8 - __builtin_popcount(dropped);
}

TARGET static inline uint8_t *write_half(uint8_t *out, __m256i bytes, uint32_t dropped) {
  __m128i low = _mm256_castsi256_si128(bytes), high = _mm256_extracti128_si256(bytes, 1);
  out = write_eight(write_eight(out, low, dropped), _mm_unpackhi_epi64(low, low), dropped >> 8);
  return write_eight(write_eight(out, high, dropped >> 16), _mm_unpackhi_epi64(high, high), dropped >> 24);
}

typedef struct {
  __m256i low, high;
} block;

TARGET static inline block load_block(const uint8_t *in) {
  return (block){_mm256_loadu_si256((const void *)in), _mm256_loadu_si256((const void *)(in + 32))};
}

TARGET static inline uint64_t find(block b, char c) {
  return equal(b.low, _mm256_set1_epi8(c)) | (uint64_t)equal(b.high, _mm256_set1_epi8(c)) << 32;
}

TARGET static inline uint64_t translate_block(block *b, uint64_t escaped) {
  return translate(&b->low, escaped) | (uint64_t)translate(&b->high, escaped >> 32) << 32;
}

TARGET static inline uint8_t *write_block(uint8_t *out, block b, uint64_t dropped) {
  return write_half(write_half(out, b.low, dropped), b.high, dropped >> 32);
}
#else
#include "neon.h"

#define TARGET

typedef uint8x16x4_t block;

static inline block load_block(const uint8_t *in) { return vld1q_u8_x4(in); }

static inline uint64_t find(block b, char c) { return bytes_like(b, c, 0); }

static inline uint64_t translate_block(block *b, uint64_t escaped) {
  const uint8x16_t spellings = {SPELLINGS}, meanings = {MEANINGS}, own_byte = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
  uint8x16_t known[4];
#pragma GCC unroll 4
  for (uint8_t i = 0; i < 4; i++) {
    uint8x16_t bytes = b->val[i], place = (bytes & 15) ^ bytes >> 4;
    uint8x16_t chosen = vtstq_u8(vqtbl1q_u8((uint8x16_t)vdupq_n_u64(escaped), own_byte + vdupq_n_u8(2 * i)), own_bit);
    known[i] = vceqq_u8(bytes, vqtbl1q_u8(spellings, place));
    b->val[i] = vbslq_u8(chosen, vqtbl1q_u8(meanings, place), bytes);
  }
  return escaped & ~mask_of(known[0], known[1], known[2], known[3]);
}

static inline uint8_t *write_block(uint8_t *out, block b, uint64_t dropped) {
  uint64_t kept = (uint64_t)vcnt_u8(vcreate_u8(~dropped)); // A count for each eight bytes.
#pragma GCC unroll 8
  for (int i = 0; i < 8; i++, dropped >>= 8, kept >>= 8) {
    uint8x8_t bytes = i % 2 ? vget_high_u8(b.val[i / 2]) : vget_low_u8(b.val[i / 2]);
    vst1_u8(out, vtbl1_u8(bytes, vcreate_u8(dropping[dropped & 255])));
    out += kept & 255;
  }
  return out;
}
#endif

// Lines of text are about as long as a block, so a branch on a block's escapes could not be foreseen. There is none.
TARGET jsonl_progress jsonl_unescape(const uint8_t *start, size_t size, uint8_t *first) {
  const uint8_t *in = start, *end = start + size;
  uint8_t *out = first;
  uint64_t carry = 0; // The last block ended with the start of an escape.
  while (end - in >= BLOCK) {
    block bytes = load_block(in);
    uint64_t dropped = escape_starts(find(bytes, '\\') & ~carry);
    uint64_t escaped = dropped << 1 | carry, stops = find(bytes, '"') & ~escaped;
    stops |= translate_block(&bytes, escaped);
    uint8_t *next = write_block(out, bytes, dropped);
    if (__builtin_expect(!stops, 1)) {
      in += BLOCK, out = next, carry = dropped >> 63;
      continue;
    }
    int stop = __builtin_ctzll(stops);
    in += stop - (int)(escaped >> stop & 1), out += __builtin_popcountll(~dropped & (stops - 1) & ~stops), carry = 0;
    if (!decode_points(&in, end, &out)) break;
  }
  return (jsonl_progress){in - carry - start, out - first};
}

#else

bool jsonl_init_vectors(void) { return false; }
jsonl_progress jsonl_unescape(const uint8_t *in, size_t size, uint8_t *out) { return (jsonl_progress){0}; }

#endif
