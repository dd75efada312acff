// Applies lookup tables, and gathers the statistics that some are made from. Images have up to 4 channels.
#include <string.h>

#include "native.h"

#ifdef IMGPROC_X86
#include <immintrin.h>

// A shuffle looks among 16 entries, and gives zero for a negative index. So counting a level down by sixteens selects
// an entry from each sixteen up to its own, and the entries are stored as differences that cancel all but the last.
// Levels from 128 on would be negative from the start, so the table is taken in halves.
AVX2 static void take_differences(const uint8_t *table, __m256i sixteens[16]) {
  for (int i = 0; i < 16; i++) {
    __m128i v = _mm_loadu_si128((const void *)(table + 16 * i));
    if (i % 8) v = _mm_xor_si128(v, _mm_loadu_si128((const void *)(table + 16 * (i - 1))));
    sixteens[i] = _mm256_broadcastsi128_si256(v);
  }
}

AVX2 static size_t shuffle_avx2(uint8_t *row, size_t bytes, const __m256i sixteens[16]) {
  size_t i = 0;
  for (; i + 32 <= bytes; i += 32) {
    __m256i levels = _mm256_loadu_si256((void *)(row + i)), index = _mm256_and_si256(levels, _mm256_set1_epi8(127));
    __m256i dark = _mm256_setzero_si256(), bright = dark;
    for (int k = 0; k < 8; k++, index = _mm256_sub_epi8(index, _mm256_set1_epi8(16))) {
      dark = _mm256_xor_si256(dark, _mm256_shuffle_epi8(sixteens[k], index));
      bright = _mm256_xor_si256(bright, _mm256_shuffle_epi8(sixteens[k + 8], index));
    }
    _mm256_storeu_si256((void *)(row + i), _mm256_blendv_epi8(dark, bright, levels));
  }
  return i;
}

// Takes 24 bytes at a time, which are whole pixels. offsets says where the table of each begins.
AVX2 static size_t gather_avx2(uint8_t *row, size_t bytes, const uint8_t *tables, const int32_t offsets[24]) {
  size_t i = 0;
  for (; i + 24 <= bytes; i += 24) {
    __m256i found[3];
    for (int k = 0; k < 3; k++) {
      __m256i at = _mm256_add_epi32(_mm256_cvtepu8_epi32(_mm_loadl_epi64((void *)(row + i + 8 * k))),
                                    _mm256_loadu_si256((const void *)(offsets + 8 * k)));
      found[k] = _mm256_and_si256(_mm256_i32gather_epi32((const void *)tables, at, 1), _mm256_set1_epi32(255));
    }
    __m256i packed = _mm256_packus_epi16(_mm256_packs_epi32(found[0], found[1]), _mm256_packs_epi32(found[2], found[2]));
    packed = _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 0, 0));
    _mm_storeu_si128((void *)(row + i), _mm256_castsi256_si128(packed));
    _mm_storel_epi64((void *)(row + i + 16), _mm256_extracti128_si256(packed, 1));
  }
  return i;
}
#endif

void imgproc_lookup(imgproc_image p, const uint8_t *tables, bool alike, bool avx2) {
  size_t bytes = row_bytes(&p), n = alike ? 1 : p.channels;
  if (bytes == p.stride) bytes *= p.height, p.height = 1;
#ifdef IMGPROC_X86
  __m256i sixteens[16];
  int32_t offsets[24];
  if (avx2 && alike) take_differences(tables, sixteens);
  for (int i = 0; i < 24; i++) offsets[i] = i % n * 256;
#endif
  for (int y = 0; y < p.height; y++) {
    uint8_t *row = row_of(&p, y);
    size_t done = 0;
#ifdef IMGPROC_X86
    if (avx2) done = alike ? shuffle_avx2(row, bytes, sixteens) : gather_avx2(row, bytes, tables, offsets);
#endif
    for (size_t c = 0; c < n; c++)
      for (size_t i = done + c; i < bytes; i += n) row[i] = tables[c * 256 + row[i]];
  }
}

// Vectors cannot count. Neighbours often have one level, so they go to different counts, and neither waits.
INLINE void count_levels(const imgproc_image *p, uint32_t *counts, const int n) {
  uint32_t odd[4 * 256] = {0};
  for (int y = 0; y < p->height; y++) {
    const uint8_t *pixel = row_of(p, y);
    for (int x = 0; x + 2 <= p->width; x += 2, pixel += 2 * n)
      for (int c = 0; c < n; c++) counts[c * 256 + pixel[c]]++, odd[c * 256 + pixel[n + c]]++;
    for (int c = 0; c < n * (p->width % 2); c++) counts[c * 256 + pixel[c]]++;
  }
  for (int i = 0; i < n * 256; i++) counts[i] += odd[i];
}

void imgproc_histogram(imgproc_image p, uint32_t *counts) {
  if (p.channels == 3) count_levels(&p, counts, 3);
  else count_levels(&p, counts, p.channels);
}

// A block is whole vectors and whole pixels, so compilers vectorise the inner loop.
INLINE uint64_t find_extremes(const imgproc_image *p) {
  enum { BLOCK = 96 };
  uint8_t least[BLOCK], most[BLOCK] = {0};
  memset(least, 255, BLOCK);
  size_t bytes = row_bytes(p) * p->height, i = 0, n = p->channels;
#define NOTE(j, level) least[j] = (level) < least[j] ? (level) : least[j], most[j] = (level) > most[j] ? (level) : most[j]
  for (; i + BLOCK <= bytes; i += BLOCK)
    for (int j = 0; j < BLOCK; j++) NOTE(j, p->data[i + j]);
  for (size_t j = 0; i + j < bytes; j++) NOTE(j, p->data[i + j]);
  uint64_t extremes = 0;
  for (size_t c = 0; c < n; c++) {
    uint64_t lo = 255, hi = 0;
    for (size_t j = c; j < BLOCK; j += n) lo = least[j] < lo ? least[j] : lo, hi = most[j] > hi ? most[j] : hi;
    extremes |= (lo | hi << 32) << 8 * c;
  }
  return extremes;
}

static uint64_t extremes(const imgproc_image *p) { return find_extremes(p); }
#ifdef IMGPROC_X86
AVX2 static uint64_t extremes_avx2(const imgproc_image *p) { return find_extremes(p); }
#endif

uint64_t imgproc_extremes(imgproc_image p, bool avx2) { return CHOOSE(avx2, extremes)(&p); }
