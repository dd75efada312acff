#include "unescape.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,bmi")))

bool jsonl_has_avx2(void) {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi");
}

enum { BLOCK = 64, LONGEST_ESCAPE = 12 };

static const uint8_t unescaped[256] = {
    ['"'] = '"', ['\\'] = '\\', ['/'] = '/', ['b'] = '\b', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t'};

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

// Copies 32 bytes, and returns which are quotes or backslashes.
AVX2 static inline uint64_t copy_half(const uint8_t *in, uint8_t *out) {
  __m256i bytes = _mm256_loadu_si256((const void *)in);
  _mm256_storeu_si256((void *)out, bytes);
  return (uint32_t)_mm256_movemask_epi8(
      _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"')), _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\'))));
}

AVX2 jsonl_progress jsonl_unescape(const uint8_t *start, size_t size, uint8_t *first) {
  const uint8_t *in = start, *end = start + size;
  uint8_t *out = first;
  while (end - in >= BLOCK + LONGEST_ESCAPE) {
    size_t plain = _tzcnt_u64(copy_half(in, out) | copy_half(in + 32, out + 32) << 32), found = plain < BLOCK;
    in += plain, out += plain;
    // Lines of text are about as long as a block, so a branch on whether it has an escape could not be foreseen.
    *out = unescaped[in[1]] & -(in[0] == '\\');
    if (__builtin_expect(found > *out, 0)) {
      if (!decode_point(&in, &out)) break;
      while (end - in >= LONGEST_ESCAPE && in[0] == '\\' && decode_point(&in, &out)) continue;
    } else {
      in += 2 * found, out += found;
    }
  }
  return (jsonl_progress){in - start, out - first};
}

#else

bool jsonl_has_avx2(void) { return false; }
jsonl_progress jsonl_unescape(const uint8_t *in, size_t size, uint8_t *out) { return (jsonl_progress){0}; }

#endif
