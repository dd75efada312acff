// The loop filter. A vector is one line of pixels along an edge: 16 of luma in its low lane, and 8 of U and 8 of V in
// its high lane. The eight lines about an edge are p3 to p0 before it, and q0 to q3 after it.
#ifdef __x86_64__
#include "frame.h"

enum { P3, P2, P1, P0, Q0, Q1, Q2, Q3 };

typedef struct {
  __m256i edge, interior, variance;
} limits;

#define BYTES _mm256_set1_epi8

INLINE __m256i distance(__m256i a, __m256i b) { return _mm256_subs_epu8(a, b) | _mm256_subs_epu8(b, a); }
INLINE __m256i is_zero(__m256i x) { return _mm256_cmpeq_epi8(x, _mm256_setzero_si256()); }
INLINE __m256i flip_sign(__m256i x) { return x ^ BYTES(-128); }

// Divides signed bytes by 8, after a saturating addition.
INLINE __m256i eighth(__m256i x, int rounding) {
  return _mm256_sub_epi8(_mm256_srli_epi16(flip_sign(_mm256_adds_epi8(x, BYTES(rounding))), 3) & BYTES(31), BYTES(16));
}

// (weight * x + 63) >> 7, of signed bytes.
INLINE __m256i weigh(__m256i x, int weight) {
  __m256i weights = _mm256_set1_epi16(weight | 63 << 8);
  __m256i low = _mm256_maddubs_epi16(weights, _mm256_unpacklo_epi8(x, BYTES(1)));
  __m256i high = _mm256_maddubs_epi16(weights, _mm256_unpackhi_epi8(x, BYTES(1)));
  return _mm256_packs_epi16(_mm256_srai_epi16(low, 7), _mm256_srai_epi16(high, 7));
}

// Moves a pair of lines towards each other.
INLINE void pull(__m256i *p, __m256i *q, __m256i p_by, __m256i q_by) {
  *p = flip_sign(_mm256_adds_epi8(flip_sign(*p), p_by)), *q = flip_sign(_mm256_subs_epi8(flip_sign(*q), q_by));
}

// An edge between macroblocks is smoothed over three pixels on each side, and one within over two. Where the pixels
// beside it are not calm, only one moves.
INLINE void filter_edge(__m256i *v, const limits *l, const bool between, const bool luma_only) {
  __m256i variance = _mm256_max_epu8(distance(v[P1], v[P0]), distance(v[Q1], v[Q0]));
  __m256i interior = _mm256_max_epu8(_mm256_max_epu8(distance(v[P3], v[P2]), distance(v[P2], v[P1])),
                                     _mm256_max_epu8(_mm256_max_epu8(distance(v[Q3], v[Q2]), distance(v[Q2], v[Q1])), variance));
  __m256i near = distance(v[P0], v[Q0]), half_far = _mm256_srli_epi16(distance(v[P1], v[Q1]) & BYTES(-2), 1);
  __m256i edge = _mm256_adds_epu8(_mm256_adds_epu8(near, near), half_far);
  __m256i edge_limit = between ? _mm256_add_epi8(l->edge, BYTES(4)) : l->edge;
  __m256i smooth = is_zero(_mm256_subs_epu8(interior, l->interior) | _mm256_subs_epu8(edge, edge_limit));
  __m256i calm = is_zero(_mm256_subs_epu8(variance, l->variance));
  if (luma_only) smooth = _mm256_blend_epi32(smooth, _mm256_setzero_si256(), 0xf0);

  __m256i step = _mm256_subs_epi8(flip_sign(v[Q0]), flip_sign(v[P0])), w = _mm256_subs_epi8(flip_sign(v[P1]), flip_sign(v[Q1]));
  if (!between) w = _mm256_andnot_si256(calm, w);
  w = _mm256_adds_epi8(_mm256_adds_epi8(_mm256_adds_epi8(w, step), step), step) & smooth;
  if (between) {
    __m256i sharp = _mm256_andnot_si256(calm, w), by = weigh(w &= calm, 27);
    pull(&v[P0], &v[Q0], eighth(sharp, 3) | by, eighth(sharp, 4) | by);
    by = weigh(w, 18), pull(&v[P1], &v[Q1], by, by);
    by = weigh(w, 9), pull(&v[P2], &v[Q2], by, by);
  } else {
    __m256i by = eighth(w, 4);
    pull(&v[P0], &v[Q0], eighth(w, 3), by);
    by = _mm256_sub_epi8(_mm256_avg_epu8(flip_sign(by), _mm256_setzero_si256()), BYTES(64)) & calm;  // half, rounded up
    pull(&v[P1], &v[Q1], by, by);
  }
}

// lines has the 4 before the macroblock and its own 16, of which chroma has 8.
INLINE void filter_edges(__m256i *lines, const limits *l, bool first, bool inner) {
  if (first) filter_edge(lines, l, true, false);
  if (!inner) return;
  filter_edge(lines + 4, l, false, false);
  filter_edge(lines + 8, l, false, true);
  filter_edge(lines + 12, l, false, true);
}

// Transposes 16 by 16 bytes in each lane.
INLINE void transpose(__m256i *v) {
  UNROLL for (int round = 0; round < 4; round++) {
    __m256i mixed[16];
    UNROLL for (int i = 0; i < 8; i++)
      mixed[2 * i] = _mm256_unpacklo_epi8(v[i], v[i + 8]), mixed[2 * i + 1] = _mm256_unpackhi_epi8(v[i], v[i + 8]);
    UNROLL for (int i = 0; i < 16; i++) v[i] = mixed[i];
  }
}

// Into both lanes.
INLINE __m256i load(const uint8_t *from) { return _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)from)); }

INLINE uint8_t *chroma_row(const planes *at, int i) { return (i < 8 ? at->u : at->v) + i % 8 * at->stride; }

// Luma has 20 columns and chroma 12, so luma's last four ride in the high lane while they are transposed.
INLINE void filter_columns(const planes *at, const limits *l, bool first, bool inner) {
  __m256i lines[20];
  UNROLL for (int i = 0; i < 16; i++) {
    const uint8_t *luma = at->y + i * at->stride;
    lines[i] = _mm256_blend_epi32(_mm256_blend_epi32(load(luma - 4), load(chroma_row(at, i) - 4), 0x70), load(luma), 0x80);
  }
  transpose(lines);
  UNROLL for (int i = 12; i < 16; i++) lines[i + 4] = _mm256_permute2x128_si256(lines[i], lines[i], 0x11);
  filter_edges(lines, l, first, inner);
  UNROLL for (int i = 12; i < 14; i++) lines[i] = _mm256_permute2x128_si256(lines[i], lines[i + 4], 0x20);
  transpose(lines);
  UNROLL for (int i = 0; i < 16; i++) {
    uint8_t *luma = at->y + i * at->stride;
    __m128i high = _mm256_extracti128_si256(lines[i], 1);
    _mm_storeu_si128((void *)luma, high);  // for its last four, as the next store covers the rest
    _mm_storeu_si128((void *)(luma - 4), _mm256_castsi256_si128(lines[i]));
    _mm_storeu_si128((void *)(chroma_row(at, i) - 4), high);  // The next macroblock is yet to be written.
  }
}

INLINE void filter_rows(const planes *at, const limits *l, bool first, bool inner) {
  __m256i lines[20] = {0};
  UNROLL for (int i = 0; i < 20; i++) {
    ptrdiff_t offset = (i - 4) * (ptrdiff_t)at->stride;
    if (i < 4 && !first) continue;
    lines[i] = load(at->y + offset);
    if (i >= 12) continue;
    lines[i] = _mm256_blend_epi32(lines[i], _mm256_broadcastq_epi64(_mm_loadl_epi64((const void *)(at->u + offset))), 0x30);
    lines[i] = _mm256_blend_epi32(lines[i], _mm256_broadcastq_epi64(_mm_loadl_epi64((const void *)(at->v + offset))), 0xc0);
  }
  filter_edges(lines, l, first, inner);
  UNROLL for (int i = 1; i < 18; i++) {
    ptrdiff_t offset = (i - 4) * (ptrdiff_t)at->stride;
    if (i < 4 && !first) continue;
    _mm_storeu_si128((void *)(at->y + offset), _mm256_castsi256_si128(lines[i]));
    if (i >= 10) continue;
    __m128i high = _mm256_extracti128_si256(lines[i], 1);
    _mm_storel_epi64((void *)(at->u + offset), high), _mm_storeh_pi((void *)(at->v + offset), _mm_castsi128_ps(high));
  }
}

AVX2 void vp8_filter(const macroblock *m, int column, int row, const planes *where) {
  const filter_strength *s = &m->segment->filters[m->by_block];
  if (!s->edge_limit) return;
  const planes at = *where;
  limits l = {BYTES(s->edge_limit), BYTES(s->interior_limit), BYTES(s->variance_limit)};
  bool inner = m->by_block || m->has_coefficients;
  filter_columns(&at, &l, column > 0, inner);
  filter_rows(&at, &l, row > 0, inner);
}
#endif
