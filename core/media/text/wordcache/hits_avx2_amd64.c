// Twins of the loops in hits.c. They give the same bytes.
#include <immintrin.h>

#include "entry.h"

#define AVX2 __attribute__((target("avx2,bmi")))

AVX2 INLINE __m256i both_lanes(__m128i lane) { return _mm256_broadcastsi128_si256(lane); }

// Writes the keys of two of eight words, and returns the two products of each key's hash.
AVX2 INLINE __m256i two_keys(key *keys, const uint8_t *text, const int32_t *starts, __m256i sizes, int first) {
  const __m256i counting = both_lanes(_mm_set_epi64x(0x0f0e0d0c0b0a0908, 0x0706050403020100));
  __m256i bytes = _mm256_loadu2_m128i((const void *)(text + starts[first + 1]), (const void *)(text + starts[first]));
  __m256i size = _mm256_shuffle_epi8(sizes, _mm256_set1_epi8(2 * first));
  __m256i two = _mm256_or_si256(_mm256_and_si256(bytes, _mm256_cmpgt_epi8(size, counting)), _mm256_bslli_epi128(size, 15));
  _mm256_storeu_si256((void *)(keys + first), two);
  __m256i salted = _mm256_add_epi32(two, both_lanes(_mm_loadu_si128((const void *)salts)));
  return _mm256_mul_epu32(salted, _mm256_srli_epi64(salted, 32));
}

// The exclusive or of neighbours: in each lane, two from a and then two from b.
AVX2 INLINE __m256i fold(__m256i a, __m256i b) {
  return (__m256i)_mm256_shuffle_ps((__m256)a, (__m256)b, 0x88) ^ (__m256i)_mm256_shuffle_ps((__m256)a, (__m256)b, 0xdd);
}

AVX2 INLINE uint64_t above(__m256i values, __m256i most) {
  return _mm256_movemask_ps((__m256)_mm256_cmpeq_epi32(_mm256_min_epu32(values, most), values)) ^ 0xff;
}

AVX2 bool wordcache_prepare_avx2(block *to, const words *w, uint32_t mask, size_t i, size_t count) {
  const uint8_t *text = w->text;
  const int32_t *starts = w->starts, *ends = w->ends;
  const __m256i last_start = _mm256_set1_epi32(w->size - sizeof(key));
  uint64_t long_words = 0;
  for (size_t whole = w->size < sizeof(key) ? 0 : count; i + 8 <= whole; i += 8) {
    __m256i from = _mm256_loadu_si256((const void *)(starts + i));
    __m256i sizes = _mm256_sub_epi32(_mm256_loadu_si256((const void *)(ends + i)), from);
    if (above(from, last_start)) break;
    long_words |= above(sizes, _mm256_set1_epi32(SHORT)) << i;
    // The even words go through the low lane, and the odd ones through the high.
    sizes = _mm256_permutevar8x32_epi32(sizes, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
    key *keys = to->keys + i;
    __m256i low = fold(two_keys(keys, text, starts + i, sizes, 0), two_keys(keys, text, starts + i, sizes, 2));
    __m256i high = fold(two_keys(keys, text, starts + i, sizes, 4), two_keys(keys, text, starts + i, sizes, 6));
    __m256i hashes = _mm256_permutevar8x32_epi32(fold(low, high), _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    _mm256_storeu_si256((void *)(to->homes + i), hashes & _mm256_set1_epi32(mask));
  }
  for (; long_words; long_words &= long_words - 1)
    if (!wordcache_prepare(to, w, mask, _tzcnt_u64(long_words), _tzcnt_u64(long_words) + 1)) return false;
  return i == count || wordcache_prepare(to, w, mask, i, count);
}

AVX2 INLINE bool is_inline_hit(const entry *e, const key *k) {
  __m128i differing = _mm_load_si128((const void *)e->key) ^ _mm_load_si128((const void *)k);
  return _mm_testz_si128(differing, _mm_set_epi64x(~COUNT_BITS, -1));
}

#define COPY_HITS AVX2 size_t wordcache_copy_hits_avx2
#include "copy_hits.h"
