#include "ascii.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,popcnt")))

bool ascii_has_vectors(void) {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2");
}

AVX2 static __m256i load(const uint8_t *p) { return _mm256_loadu_si256((const __m256i *)p); }

AVX2 static __m256i load_row(const uint8_t *p) {
  return _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)p));
}

AVX2 size_t ascii_translate(uint8_t *dst, const uint8_t *src, size_t n, const uint8_t *table) {
  // A shuffle gives 0 for a negative index. So a byte of row r takes from rows 0 to r, whose differences add up to it.
  __m256i rows[8] = {load_row(table)};
  for (int r = 1; r < 8; r++) rows[r] = _mm256_xor_si256(load_row(table + 16 * r), load_row(table + 16 * (r - 1)));
  for (size_t at = 0; at < n; at += 32) {
    if (at > n - 32) at = n - 32;
    __m256i in = load(src + at), index = in, out = _mm256_setzero_si256();
    for (int r = 0; r < 8; r++) {
      out = _mm256_xor_si256(out, _mm256_shuffle_epi8(rows[r], index));
      index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
    }
    _mm256_storeu_si256((__m256i *)(dst + at), out);
    uint32_t stops = _mm256_movemask_epi8(_mm256_or_si256(in, out));
    if (stops) return at + __builtin_ctz(stops);
  }
  return n;
}

AVX2 static uint64_t mask_of(const uint8_t *text, __m256i set) {
  const __m256i bit_of_high = _mm256_set_epi64x(0, 0x8040201008040201, 0, 0x8040201008040201);
  uint64_t others = 0;
  for (int half = 0; half < 2; half++) {
    __m256i in = load(text + 32 * half), high = _mm256_and_si256(_mm256_srli_epi16(in, 4), _mm256_set1_epi8(15));
    __m256i found = _mm256_and_si256(_mm256_shuffle_epi8(set, in), _mm256_shuffle_epi8(bit_of_high, high));
    others |= (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(found, _mm256_setzero_si256())) << 32 * half;
  }
  return ~others;
}

AVX2 void ascii_masks(uint64_t *masks, const uint8_t *text, size_t n, const uint8_t *set) {
  __m256i row = load_row(set);
  for (size_t i = 0; i < n / 64; i++) masks[i] = mask_of(text + 64 * i, row);
  if (n % 64) masks[n / 64] = mask_of(text + n - 64, row) >> (64 - n % 64);
}

AVX2 void ascii_places(int32_t *places, const uint64_t *masks, size_t n, int32_t base, const uint64_t *places_in_byte) {
  const uint8_t *bytes = (const uint8_t *)masks;
  __m256i first = _mm256_set1_epi32(base);
  for (size_t i = 0; i < 8 * n; i++) {
    uint8_t value = bytes[i];
    __m256i list = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&places_in_byte[value]));
    _mm256_storeu_si256((__m256i *)places, _mm256_add_epi32(first, list));
    places += __builtin_popcount(value);
    first = _mm256_add_epi32(first, _mm256_set1_epi32(8));
  }
}

AVX2 size_t ascii_replace(uint8_t *dst, const uint8_t *src, size_t n, uint8_t old, const uint8_t *replacement,
                          int size, const uint8_t *picks) {
  __m128i olds = _mm_set1_epi8(old), news = _mm_loadl_epi64((const __m128i *)replacement);
  uint8_t *out = dst;
  for (size_t at = 0; at < n; at += 8) {
    __m128i in = _mm_loadl_epi64((const __m128i *)(src + at));
    uint8_t found = _mm_movemask_epi8(_mm_cmpeq_epi8(in, olds));
    __m256i both = _mm256_broadcastsi128_si256(_mm_unpacklo_epi64(in, news));
    _mm256_storeu_si256((__m256i *)out, _mm256_shuffle_epi8(both, load(picks + 32 * found)));
    out += 8 + __builtin_popcount(found) * (size - 1);
  }
  return out - dst;
}

#elif !defined(__aarch64__)

bool ascii_has_vectors(void) { return false; }
size_t ascii_translate(uint8_t *dst, const uint8_t *src, size_t n, const uint8_t *table) { return 0; }
void ascii_masks(uint64_t *masks, const uint8_t *text, size_t n, const uint8_t *set) {}
void ascii_places(int32_t *places, const uint64_t *masks, size_t n, int32_t base, const uint64_t *places_in_byte) {}
size_t ascii_replace(uint8_t *dst, const uint8_t *src, size_t n, uint8_t old, const uint8_t *replacement, int size,
                     const uint8_t *picks) {
  return 0;
}

#endif
