// libjpeg's accurate integer inverse DCT, for one block in two vectors.
//
// The library rounds only at the end of each of its two passes. So a pass equals a product with one matrix of
// integers, which VNNI does in fewer steps than the library's butterflies.
#include "jpeg_baseline.h"

#ifdef IMAGE_X86

enum { FIRST_SHIFT = 11, SECOND_SHIFT = 18 };

// A pass takes the frequencies in this order, two to a double word: the first four from one vector, and the rest from
// another. Each half of a vector has one such pair for each of 8 lines.
#define FREQUENCY(i) (0x75316240 >> 4 * (i) & 7)

// The weights of those frequencies in pixels 0 to 3. Pixels 7 to 4 have the same, with the odd ones negated.
static const int16_t weights[4][8] = {
    {8192, 8192, 10703, 4433, 11363, 9633, 6437, 2260},
    {8192, -8192, 4433, -10704, 9633, -2259, -11362, -6436},
    {8192, -8192, -4433, 10704, 6437, -11362, 2261, 9633},
    {8192, 8192, -10703, -4433, 2260, -6436, 9633, -11363},
};

static const int16_t zigzag_place[DCTSIZE2] = {
    0,  1,  5,  6,  14, 15, 27, 28, 2,  4,  7,  13, 16, 26, 29, 42, 3,  8,  12, 17, 25, 30,
    41, 43, 9,  11, 18, 24, 31, 40, 44, 53, 10, 19, 23, 32, 39, 45, 52, 54, 20, 22, 33, 38,
    46, 51, 55, 60, 21, 34, 37, 47, 50, 56, 59, 61, 35, 36, 48, 49, 57, 58, 62, 63};

typedef struct {
  __m512i a, b;
} vector_pair;

BASELINE_KERNEL vector_pair load_block(const void *block) {
  return (vector_pair){_mm512_loadu_si512(block), _mm512_loadu_si512((const __m512i *)block + 1)};
}

BASELINE_KERNEL vector_pair pick_words(vector_pair from, vector_pair places) {
  return (vector_pair){_mm512_permutex2var_epi16(from.a, places.a, from.b),
                       _mm512_permutex2var_epi16(from.a, places.b, from.b)};
}

// The weights of one pair of frequencies in a pixel, beside those of another pair in the next pixel.
BASELINE_KERNEL __m512i weigh(int pixel, int pair, int other_pair) {
#define PAIR(pixel, pair) ((uint16_t)weights[pixel][2 * (pair)] | (uint32_t)weights[pixel][2 * (pair) + 1] << 16)
#define HALVES(i) (i < 8 ? PAIR(pixel, pair) : PAIR(pixel + 1, other_pair))
  return BASELINE_DWORDS(HALVES);
}

// Returns pixels 0, 1, 7 and 6 of each line in one vector, and 2, 3, 5 and 4 in the other. PACKED says where.
BASELINE_KERNEL vector_pair pass(vector_pair in, int bias, const int shift) {
  __m512i even_swapped = _mm512_shuffle_i64x2(in.a, in.a, 0x4e), odd_swapped = _mm512_shuffle_i64x2(in.b, in.b, 0x4e);
  __m512i out[2];
  for (int i = 0; i < 2; i++) {
    __m512i even = _mm512_dpwssd_epi32(_mm512_set1_epi32(bias + (1 << (shift - 1))), in.a, weigh(2 * i, 0, 1));
    even = _mm512_dpwssd_epi32(even, even_swapped, weigh(2 * i, 1, 0));
    __m512i odd = _mm512_dpwssd_epi32(_mm512_madd_epi16(in.b, weigh(2 * i, 2, 3)), odd_swapped, weigh(2 * i, 3, 2));
    out[i] = _mm512_packs_epi32(_mm512_srai_epi32(_mm512_add_epi32(even, odd), shift),
                                _mm512_srai_epi32(_mm512_sub_epi32(even, odd), shift));
  }
  return (vector_pair){out[0], out[1]};
}

// The word at which a pass leaves a pixel.
#define FOLDED(pixel) ((pixel) < 4 ? (pixel) : 7 - (pixel))
#define PACKED(pixel, line) (FOLDED(pixel) * 16 + (line) / 4 * 8 + (pixel) / 4 * 4 + (line) % 4)

IMAGE_AVX512 bool image_baseline_idct(const int16_t *blocks, size_t step, int count, const JQUANT_TBL *quantisers,
                                      uint8_t *out, size_t out_step, size_t stride) {
  // The first pass goes down the columns. They too are in the order of FREQUENCY, so its results come out in pairs.
#define EVEN_ROWS(i) (FREQUENCY(i / 16 * 2 + i % 2) * 8 + FREQUENCY(i % 16 / 2))
#define ODD_ROWS(i) EVEN_ROWS((i + 32))
#define EVEN_COLUMNS(i) (PACKED(i % 8, i / 8 * 2) / 2)
#define ODD_COLUMNS(i) EVEN_COLUMNS((i + 16))
  // Packing the two vectors to bytes takes 8 words from each in turn.
#define AS_BYTE(word) ((word) % 32 / 8 * 16 + (word) / 32 * 8 + (word) % 8)
#define IN_ROWS(i) AS_BYTE(PACKED(i % 8, i / 8))
  const vector_pair order = {BASELINE_WORDS(EVEN_ROWS), BASELINE_WORDS(ODD_ROWS)};
  const vector_pair places = pick_words(load_block(zigzag_place), order);
  const vector_pair scale = pick_words(load_block(quantisers->quantval), order);
  const __m512i limit = _mm512_set1_epi16(1 << 14);  // The library adds two such values in 16 bits.
  __m512i excess = _mm512_setzero_si512();
  for (int i = 0; i < count; i++, blocks += step, out += out_step) {
    vector_pair v = pick_words(load_block(blocks), places);
    v = pass((vector_pair){_mm512_mullo_epi16(v.a, scale.a), _mm512_mullo_epi16(v.b, scale.b)}, 0, FIRST_SHIFT);
    excess = _mm512_ternarylogic_epi32(excess, _mm512_add_epi16(v.a, limit), _mm512_add_epi16(v.b, limit), 0xfe);
    v = (vector_pair){_mm512_permutex2var_epi32(v.a, BASELINE_DWORDS(EVEN_COLUMNS), v.b),
                      _mm512_permutex2var_epi32(v.a, BASELINE_DWORDS(ODD_COLUMNS), v.b)};
    v = pass(v, CENTERJSAMPLE << SECOND_SHIFT, SECOND_SHIFT);
    uint64_t rows[DCTSIZE] __attribute__((aligned(64)));
    _mm512_store_si512(rows, _mm512_permutexvar_epi8(BASELINE_BYTES(IN_ROWS), _mm512_packus_epi16(v.a, v.b)));
    __asm__("" : "+m"(rows));  // Going through memory spares the vector units.
    for (int y = 0; y < DCTSIZE; y++) memcpy(out + y * stride, &rows[y], DCTSIZE);
  }
  return !_mm512_movepi16_mask(excess);
}

IMAGE_AVX512 void image_baseline_unzigzag(const int16_t *block, JCOEF *out) {
  vector_pair v = pick_words(load_block(block), load_block(zigzag_place));
  _mm512_storeu_si512(out, v.a);
  _mm512_storeu_si512(out + 32, v.b);
}

#endif
