// Applies lookup tables, and gathers the statistics that some are made from. Images have up to 4 channels.
#include <string.h>

#include "native.h"

#ifdef IMGPROC_X86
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

AVX2 INLINE __m256i look_up(__m256i levels, const __m256i sixteens[16]) {
  __m256i index = _mm256_and_si256(levels, _mm256_set1_epi8(127)), dark = _mm256_setzero_si256(), bright = dark;
  for (int k = 0; k < 8; k++, index = _mm256_sub_epi8(index, _mm256_set1_epi8(16))) {
    dark = _mm256_xor_si256(dark, _mm256_shuffle_epi8(sixteens[k], index));
    bright = _mm256_xor_si256(bright, _mm256_shuffle_epi8(sixteens[k + 8], index));
  }
  return _mm256_blendv_epi8(dark, bright, levels);
}

AVX2 static size_t one_table_avx2(uint8_t *row, size_t bytes, const __m256i sixteens[16]) {
  size_t i = 0;
  for (; i + 32 <= bytes; i += 32) store(row + i, look_up(load(row + i), sixteens));
  return i;
}

// Each place in three neighbouring vectors holds one byte of each channel. Turning those three round sorts them into a
// vector for each channel, and turning them the same way again puts them back.
AVX2 INLINE void turn(__m256i v[3]) {
  static const int8_t thirds[34] = {-1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0,
                                    0,  -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1};
  __m256i second = load(thirds + 2), third = load(thirds + 1), was[3] = {v[0], v[1], v[2]};
  for (int c = 0; c < 3; c++)
    v[c] = _mm256_blendv_epi8(_mm256_blendv_epi8(was[(3 - c) % 3], was[(4 - c) % 3], second), was[(5 - c) % 3], third);
}

AVX2 static size_t three_tables_avx2(uint8_t *row, size_t bytes, const __m256i sixteens[3 * 16]) {
  size_t i = 0;
  for (; i + 96 <= bytes; i += 96) {
    __m256i v[3] = {load(row + i), load(row + i + 32), load(row + i + 64)};
    turn(v);
    for (int c = 0; c < 3; c++) v[c] = look_up(v[c], sixteens + 16 * c);
    turn(v);
    for (int k = 0; k < 3; k++) store(row + i + 32 * k, v[k]);
  }
  return i;
}
#elif defined(__aarch64__)
// A look-up takes 64 entries, and gives zero for an index beyond them.
INLINE uint8x16_t look_up(uint8x16_t levels, const uint8_t *table) {
#define QUARTER(k) vqtbl4q_u8(vld1q_u8_x4(table + 64 * k), levels - 64 * k)
  return (QUARTER(0) | QUARTER(1)) | (QUARTER(2) | QUARTER(3));
}

static size_t one_table_neon(uint8_t *restrict row, size_t bytes, const uint8_t *restrict table) {
  size_t i = 0;
  for (; i + 16 <= bytes; i += 16) vst1q_u8(row + i, look_up(vld1q_u8(row + i), table));
  return i;
}

// The registers hold one table, so each channel takes a pass over a stretch that stays in the cache.
static size_t three_tables_neon(uint8_t *row, size_t bytes, const uint8_t *tables) {
  enum { STRETCH = 1024 };
  uint8_t planes[3][STRETCH];
  size_t done = 0;
  for (size_t count; (count = (bytes - done) / 48 * 16); done += 3 * count) {
    if (count > STRETCH) count = STRETCH;
    for (size_t i = 0; i < count; i += 16) {
      uint8x16x3_t pixels = vld3q_u8(row + done + 3 * i);
      for (int c = 0; c < 3; c++) vst1q_u8(planes[c] + i, pixels.val[c]);
    }
    for (int c = 0; c < 3; c++) one_table_neon(planes[c], count, tables + 256 * c);
    for (size_t i = 0; i < count; i += 16)
      vst3q_u8(row + done + 3 * i, (uint8x16x3_t){{vld1q_u8(planes[0] + i), vld1q_u8(planes[1] + i), vld1q_u8(planes[2] + i)}});
  }
  return done;
}
#endif

// Four different tables are left to the scalar loop, which is faster than gathers.
void imgproc_lookup(imgproc_image p, const uint8_t *tables, bool alike, bool vectors) {
  size_t bytes = row_bytes(&p), n = alike ? 1 : p.channels;
  if (bytes == p.stride) bytes *= p.height, p.height = 1;
#ifdef IMGPROC_X86
  __m256i sixteens[3 * 16];
  vectors = vectors && (n == 1 || n == 3);
  for (size_t c = 0; vectors && c < n; c++) take_differences(tables + 256 * c, sixteens + 16 * c);
#endif
  for (int y = 0; y < p.height; y++) {
    uint8_t *row = row_of(&p, y);
    size_t done = 0;
#ifdef IMGPROC_X86
    if (vectors) done = (n == 1 ? one_table_avx2 : three_tables_avx2)(row, bytes, sixteens);
#elif defined(__aarch64__)
    if (vectors && (n == 1 || n == 3)) done = (n == 1 ? one_table_neon : three_tables_neon)(row, bytes, tables);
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

uint64_t imgproc_extremes(imgproc_image p, bool vectors) { return CHOOSE(vectors, extremes)(&p); }
