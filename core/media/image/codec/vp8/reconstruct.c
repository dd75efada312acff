// Predicts a macroblock's pixels and adds their residuals. Modes and zeros fall in no order that a processor can learn,
// so every block takes the same instructions, and tables stand in for branches.
#ifdef __x86_64__
#include <string.h>

#include "frame.h"

static const uint8_t zigzag[16] = {0, 1, 4, 8, 5, 2, 3, 6, 9, 12, 13, 10, 7, 11, 14, 15};

// A block's edge is 15 pixels: up its left side from 1 to 4, the corner at 5, and along the top from 6 to 13, which runs on
// above the next block. 0 and 14 repeat the ends. Most modes make each pixel of three of those, weighted 1, 1 and 2.
#define S(i) {i - 1, i + 1, i}  // smoothed at i
#define H(i) {i, i, i + 1}      // halfway from i to the next
#define T(y) {6, 4 - y, 5}, {7, 4 - y, 5}, {8, 4 - y, 5}, {9, 4 - y, 5}  // top + left - corner
static const uint8_t taps[MODES][16][3] = {
    [TRUE_MOTION] = {T(0), T(1), T(2), T(3)},
    [VERTICAL] = {S(6), S(7), S(8), S(9), S(6), S(7), S(8), S(9), S(6), S(7), S(8), S(9), S(6), S(7), S(8), S(9)},
    [HORIZONTAL] = {S(4), S(4), S(4), S(4), S(3), S(3), S(3), S(3), S(2), S(2), S(2), S(2), S(1), S(1), S(1), S(1)},
    [DOWN_RIGHT] = {S(5), S(6), S(7), S(8), S(4), S(5), S(6), S(7), S(3), S(4), S(5), S(6), S(2), S(3), S(4), S(5)},
    [VERTICAL_RIGHT] = {H(5), H(6), H(7), H(8), S(5), S(6), S(7), S(8), S(4), H(5), H(6), H(7), S(3), S(5), S(6), S(7)},
    [DOWN_LEFT] = {S(7), S(8), S(9), S(10), S(8), S(9), S(10), S(11), S(9), S(10), S(11), S(12), S(10), S(11), S(12), S(13)},
    [VERTICAL_LEFT] = {H(6), H(7), H(8), H(9), S(7), S(8), S(9), S(10), H(7), H(8), H(9), S(11), S(8), S(9), S(10), S(12)},
    [HORIZONTAL_DOWN] = {H(4), S(5), S(6), S(7), H(3), S(4), H(4), S(5), H(2), S(3), H(3), S(4), H(1), S(2), H(2), S(3)},
    [HORIZONTAL_UP] = {H(3), S(3), H(2), S(2), H(2), S(2), H(1), S(1), H(1), S(1), H(0), H(0), H(0), H(0), H(0), H(0)},
};

enum { ABOVE_PICTURE = 127, LEFT_OF_PICTURE = 129 };

AVX2 void vp8_init_predictor(predictor *p, bottom_blocks *above, int columns) {
  memset(above, ABOVE_PICTURE, (columns + 1) * sizeof *above);
  for (int mode = 0; mode < MODES; mode++) {
    int8_t *outer = (int8_t *)&p->modes[mode].outer, *centre = (int8_t *)&p->modes[mode].centre;
    for (int i = 0; i < 16; i++) {
      outer[2 * i] = taps[mode][i][0], outer[2 * i + 1] = taps[mode][i][1];
      centre[2 * i] = taps[mode][i][2], centre[2 * i + 1] = Z;
    }
    // In eighths, which suits DC: the mean of 8 pixels.
    p->modes[mode].outer_weight = _mm256_set1_epi8(mode == DC ? 0 : mode == TRUE_MOTION ? 8 : 2);
    p->modes[mode].centre_weight = _mm256_set1_epi16(mode == DC ? 0 : mode == TRUE_MOTION ? -8 : 4);
    p->modes[mode].summed = mode == DC ? _mm256_set1_epi64x(0x0908070604030201) : _mm256_set1_epi8(Z);
  }
}

// Returns the luma blocks' DC coefficients, by the inverse Walsh-Hadamard transform.
AVX2 static __m256i expand_y2(const macroblock *m) {
  int in[16], half[16];
  int16_t out[16];
  UNROLL for (int i = 0; i < 16; i++) in[zigzag[i]] = (int16_t)(m->coefficients[i][Y2] * (i ? m->segment->y2.ac : m->segment->y2.dc));
  UNROLL for (int i = 0; i < 4; i++) {
    int a = in[i] + in[12 + i], b = in[4 + i] + in[8 + i], c = in[4 + i] - in[8 + i], d = in[i] - in[12 + i];
    half[i] = a + b, half[4 + i] = d + c, half[8 + i] = a - b, half[12 + i] = d - c;
  }
  UNROLL for (int i = 0; i < 16; i += 4) {
    int a = half[i] + half[i + 3] + 3, b = half[i + 1] + half[i + 2], c = half[i + 1] - half[i + 2], d = half[i] - half[i + 3] + 3;
    out[i] = (a + b) >> 3, out[i + 1] = (d + c) >> 3, out[i + 2] = (a - b) >> 3, out[i + 3] = (d - c) >> 3;
  }
  return _mm256_loadu_si256((const void *)out);
}

typedef int16_t words __attribute__((vector_size(32)));

// These multiply by the square root of 2 times the cosine and the sine of pi / 8.
INLINE words cosine(words x) { return x + (words)_mm256_mulhi_epi16((__m256i)x, _mm256_set1_epi16(20091)); }
INLINE words sine(words x) { return x + (words)_mm256_mulhi_epi16((__m256i)x, _mm256_set1_epi16(35468 - 65536)); }

INLINE void inverse_dct(words *v, const int step) {
  words a = v[0] + v[2 * step], b = v[0] - v[2 * step];
  words c = sine(v[step]) - cosine(v[3 * step]), d = cosine(v[step]) + sine(v[3 * step]);
  v[0] = a + d, v[step] = b + c, v[2 * step] = b - c, v[3 * step] = a - d;
}

// Transposes 8 by 8 words in each lane.
INLINE void transpose(__m256i *v) {
  UNROLL for (int round = 0; round < 3; round++) {
    __m256i mixed[8];
    UNROLL for (int i = 0; i < 4; i++)
      mixed[2 * i] = _mm256_unpacklo_epi16(v[i], v[i + 4]), mixed[2 * i + 1] = _mm256_unpackhi_epi16(v[i], v[i + 4]);
    UNROLL for (int i = 0; i < 8; i++) v[i] = mixed[i];
  }
}

// Transforms count blocks at once, from the place first on. dc is their first coefficients, already scaled.
INLINE void find_residuals(__m256i *residuals, const macroblock *m, const int first, const int count, __m256i dc, int16_t ac_step) {
  words v[16] = {(words)dc + 4};
  UNROLL for (int i = 1; i < 16; i++) v[zigzag[i]] = (words)_mm256_load_si256((const void *)&m->coefficients[i][first]) * ac_step;
  UNROLL for (int i = 0; i < 4; i++) inverse_dct(v + i, 4);
  UNROLL for (int i = 0; i < 4; i++) inverse_dct(v + 4 * i, 1);
  __m256i pixels[16];
  UNROLL for (int i = 0; i < 16; i++) pixels[i] = (__m256i)(v[i] >> 3);
  transpose(pixels), transpose(pixels + 8);
  UNROLL for (int i = 0; i < 8; i++) {
    residuals[i] = _mm256_permute2x128_si256(pixels[i], pixels[i + 8], 0x20);
    if (count > 8) residuals[i + 8] = _mm256_permute2x128_si256(pixels[i], pixels[i + 8], 0x31);
  }
}

INLINE __m128i add_residual(__m256i prediction, __m256i residual) {
  prediction = _mm256_min_epi16(_mm256_max_epi16(prediction, _mm256_setzero_si256()), _mm256_set1_epi16(255));
  __m256i sum = _mm256_add_epi16(prediction, residual);
  return _mm_packus_epi16(_mm256_castsi256_si128(sum), _mm256_extracti128_si256(sum, 1));
}

#define FROM(block, ...) PICK(_mm256_broadcastsi128_si256(block), __VA_ARGS__)

INLINE void predict_by_block(predictor *p, const uint8_t *modes, const __m256i *residuals) {
  // A block needs its left and upper right neighbours, so in this order most are independent of the one before.
  static const uint8_t order[16] = {0, 1, 2, 4, 3, 5, 6, 8, 7, 9, 10, 12, 11, 13, 14, 15};
  UNROLL for (int n = 0; n < 16; n++) {
    const int i = order[n], y = i / 4, x = i % 4;
    // The right column's upper right neighbours are yet to come, so each takes that of the first row.
    __m256i edge = FROM(p->y[y][x], Z, Z, Z, Z, Z, 15, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z) |
                   FROM(p->y[y][x + 1], Z, Z, Z, Z, Z, Z, 12, 13, 14, 15, Z, Z, Z, Z, Z, Z) |
                   FROM(p->y[x == 3 ? 0 : y][x + 2], Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, 12, 13, 14, 15, 15, Z) |
                   FROM(p->y[y + 1][x], 15, 15, 11, 7, 3, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z);
    const __typeof__(*p->modes) *mode = &p->modes[modes[i]];
    words outer = (words)_mm256_maddubs_epi16(_mm256_shuffle_epi8(edge, mode->outer), mode->outer_weight);
    words centre = (words)_mm256_shuffle_epi8(edge, mode->centre) * (words)mode->centre_weight;
    __m256i sum = _mm256_sad_epu8(_mm256_shuffle_epi8(edge, mode->summed), _mm256_setzero_si256());
    words eighths = outer + centre + (words)_mm256_shuffle_epi8(sum, _mm256_set1_epi16(0x0100));
    p->y[y + 1][x + 1] = add_residual((__m256i)((eighths + 4) >> 3), residuals[i]);
  }
}

// Predicts n by n blocks as one. In every mode, a pixel is a term for its column plus a term for its row.
INLINE void predict_whole(__m128i grid[][6], const int n, int mode, bool has_left, bool has_top, const __m256i *residuals) {
  static const int16_t uses[4][4] = {[DC] = {0, 0, 0, -1}, [TRUE_MOTION] = {-1, -1, -1, 0}, [VERTICAL] = {-1}, [HORIZONTAL] = {0, -1}};
  enum { TOP, LEFT, CORNER, MEAN };
  const __m256i by_row = _mm256_setr_epi8(3, Z, 3, Z, 3, Z, 3, Z, 7, Z, 7, Z, 7, Z, 7, Z,
                                          11, Z, 11, Z, 11, Z, 11, Z, 15, Z, 15, Z, 15, Z, 15, Z);
  words top[4], left[4], top_sum = {0}, left_sum = {0};
  UNROLL for (int i = 0; i < n; i++) {
    top_sum += top[i] = (words)FROM(grid[0][i + 1], 12, Z, 13, Z, 14, Z, 15, Z, 12, Z, 13, Z, 14, Z, 15, Z);
    left_sum += left[i] = (words)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(grid[i + 1][0]), by_row);
  }
  // The mean is of the sides that lie in the picture. The diagonal has each column and each row once.
  words sum = (has_top ? top_sum : left_sum) + (has_left ? left_sum : top_sum);
  int16_t mean = has_top || has_left ? (sum[0] + sum[5] + sum[10] + sum[15] + 4 * n) / (8u * n) : 128;
  int16_t offset = (mean & uses[mode][MEAN]) - (_mm_extract_epi8(grid[0][0], 15) & uses[mode][CORNER]);
  UNROLL for (int i = 0; i < n; i++) top[i] = (top[i] & uses[mode][TOP]) + offset, left[i] &= uses[mode][LEFT];
  UNROLL for (int i = 0; i < n * n; i++) grid[1 + i / n][1 + i % n] = add_residual((__m256i)(top[i % n] + left[i / n]), residuals[i]);
}

// Moves a grid of n by n blocks on to the next macroblock.
INLINE void advance(__m128i grid[][6], const int n, const __m128i *above, int column, int row) {
  UNROLL for (int y = 0; y <= n; y++) grid[y][0] = column ? grid[y][n] : _mm_set1_epi8(y || row ? LEFT_OF_PICTURE : ABOVE_PICTURE);
  UNROLL for (int x = 0; x < n; x++) grid[0][x + 1] = above[x];
}

// Turns four blocks that lie side by side into their four rows.
INLINE void to_rows(__m128i *rows, __m128i a, __m128i b, __m128i c, __m128i d) {
  __m128i upper_left = _mm_unpacklo_epi32(a, b), upper_right = _mm_unpacklo_epi32(c, d);
  __m128i lower_left = _mm_unpackhi_epi32(a, b), lower_right = _mm_unpackhi_epi32(c, d);
  rows[0] = _mm_unpacklo_epi64(upper_left, upper_right), rows[1] = _mm_unpackhi_epi64(upper_left, upper_right);
  rows[2] = _mm_unpacklo_epi64(lower_left, lower_right), rows[3] = _mm_unpackhi_epi64(lower_left, lower_right);
}

INLINE void store(const predictor *p, planes to) {
  __m128i rows[4];
  UNROLL for (int y = 1; y <= 4; y++) {
    to_rows(rows, p->y[y][1], p->y[y][2], p->y[y][3], p->y[y][4]);
    UNROLL for (int i = 0; i < 4; i++, to.y += to.stride) _mm_storeu_si128((void *)to.y, rows[i]);
  }
  UNROLL for (int y = 1; y <= 2; y++) {
    to_rows(rows, p->u[y][1], p->u[y][2], p->v[y][1], p->v[y][2]);
    UNROLL for (int i = 0; i < 4; i++, to.u += to.stride, to.v += to.stride)
      _mm_storel_epi64((void *)to.u, rows[i]), _mm_storeh_pi((void *)to.v, _mm_castsi128_ps(rows[i]));
  }
}

AVX2 void vp8_reconstruct(predictor *restrict p, macroblock *restrict m, bottom_blocks *restrict above,
                          int column, int row, int columns, const planes *to) {
  __m256i residuals[Y2];
  if (m->has_coefficients) {
    const segment *s = m->segment;
    const words *dc = (const words *)m->coefficients[0];
    find_residuals(residuals, m, 0, 16, m->by_block ? (__m256i)(dc[0] * s->luma.dc) : expand_y2(m), s->luma.ac);
    find_residuals(residuals + FIRST_U, m, FIRST_U, 8, (__m256i)(dc[1] * s->chroma.dc), s->chroma.ac);
    UNROLL for (int i = 0; i < 32; i++) ((volatile __m256i *)m->coefficients)[i] = _mm256_setzero_si256();
  } else {
    UNROLL for (int i = 0; i < Y2; i++) ((volatile __m256i *)residuals)[i] = _mm256_setzero_si256();
  }

  advance(p->y, 4, above->y, column, row), advance(p->u, 2, above->u, column, row), advance(p->v, 2, above->v, column, row);
  if (m->by_block) {
    // Beyond the picture's right side, the last pixel above is repeated.
    p->y[0][5] = column + 1 < columns ? above[1].y[0] : _mm_shuffle_epi8(above->y[3], _mm_set1_epi8(15));
    predict_by_block(p, m->luma_modes, residuals);
  } else {
    predict_whole(p->y, 4, m->luma_modes[0], column, row, residuals);
  }
  predict_whole(p->u, 2, m->chroma_mode, column, row, residuals + FIRST_U);
  predict_whole(p->v, 2, m->chroma_mode, column, row, residuals + FIRST_V);
  *above = (bottom_blocks){{p->y[4][1], p->y[4][2], p->y[4][3], p->y[4][4]}, {p->u[2][1], p->u[2][2]}, {p->v[2][1], p->v[2][2]}};
  store(p, *to);
}
#endif
