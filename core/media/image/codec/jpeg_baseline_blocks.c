// Cuts tokens into blocks, and lays out the coefficients of those in the region. The others give only their DC.
#include "jpeg_baseline.h"

#ifdef IMAGE_X86

enum { BATCH_TOKENS = 2048 };

#define SAME(i) i

// In each group of 8 bytes, bit i of byte j becomes bit 7 - j of byte i.
BASELINE_KERNEL __m512i transpose_bits(__m512i v) {
  return _mm512_gf2p8affine_epi64_epi8(_mm512_set1_epi64(0x8040201008040201), v, 0);
}

// Returns a bit for each coefficient that has a token. Seen as 8 by 8, that mask is the product of two matrices of
// bits: one says in which row each token lies, and the other in which column. GFNI multiplies 8 tokens at a time.
BASELINE_KERNEL uint64_t coefficients_present(const uint8_t *reaches, unsigned n) {
#define ROW(reach) (1 << (reach + 63) % 64 / 8)
#define COLUMN(reach) (0x80 >> (reach + 63) % 8)
#define TRANSPOSED(i) (i % 8 * 8 + i / 8)
  __m512i reach = _mm512_loadu_si512(reaches);
  uint64_t own = _bzhi_u64(-1, n - (reaches[n - 1] > DCTSIZE2));
  __m512i rows = transpose_bits(_mm512_maskz_permutexvar_epi8(own, reach, BASELINE_BYTES(ROW)));
  __m512i columns = transpose_bits(_mm512_permutexvar_epi8(reach, BASELINE_BYTES(COLUMN)));
  __m512i products = _mm512_gf2p8affine_epi64_epi8(rows, columns, 0);
  __m512i present = transpose_bits(_mm512_permutexvar_epi8(BASELINE_BYTES(TRANSPOSED), products));
  return _mm512_test_epi8_mask(present, present);
}

BASELINE_KERNEL void lay_out(baseline_tokens tokens, unsigned n, int16_t *out) {
  uint64_t present = coefficients_present(tokens.reaches, n);
  const int16_t *later = tokens.values + __builtin_popcount((uint32_t)present);
  _mm512_storeu_si512(out, _mm512_maskz_expand_epi16(present, _mm512_loadu_si512(tokens.values)));
  _mm512_storeu_si512(out + 32, _mm512_maskz_expand_epi16(present >> 32, _mm512_loadu_si512(later)));
}

// Lists where each block starts, and after them where the last ends. Returns how many are whole and sound.
BASELINE_KERNEL int find_blocks(const uint8_t *reaches, int n, uint16_t *starts, bool *damaged) {
  int count = 0;
  starts[0] = 0;
  for (int i = 0; i < n && !*damaged; i += 64) {
    __m512i reach = _mm512_maskz_loadu_epi8(n - i < 64 ? _bzhi_u64(-1, n - i) : -1, reaches + i);
    uint64_t ends = _mm512_cmpge_epu8_mask(reach, _mm512_set1_epi8(DCTSIZE2));
    uint64_t damage =
        _mm512_cmplt_epu8_mask(_mm512_sub_epi8(reach, _mm512_set1_epi8(BASELINE_DAMAGE)), _mm512_set1_epi8(64));
    if (__builtin_expect(damage != 0, 0)) *damaged = true, ends = _bzhi_u64(ends, _tzcnt_u64(damage));
    // A sound block has two tokens or more, so at most 32 end here.
    __m256i places = _mm512_castsi512_si256(_mm512_maskz_compress_epi8(ends, BASELINE_BYTES(SAME)));
    _mm512_storeu_si512(starts + 1 + count, _mm512_add_epi16(_mm512_cvtepu8_epi16(places), _mm512_set1_epi16(i + 1)));
    count += __builtin_popcountll(ends);
  }
  return count;
}

// Takes count blocks that lie in one row, and are all inside the region or all outside it.
BASELINE_KERNEL void take_blocks(baseline_blocks *b, baseline_tokens tokens, const uint16_t *starts, int count,
                                 const bool inside) {
  const int mcu_blocks = b->mcu_blocks;
  int16_t *out = inside ? b->coefficients + (size_t)(b->block - b->first_column * mcu_blocks) * DCTSIZE2 : NULL;
  for (int i = 0, block = b->block % mcu_blocks; i < count; i++, block = block + 1 == mcu_blocks ? 0 : block + 1) {
    unsigned dc = b->predictor[b->component[block]] += tokens.values[starts[i]];
    if (!inside) continue;
    lay_out(baseline_after(tokens, starts[i]), starts[i + 1] - starts[i], out);
    out[0] = dc, out += DCTSIZE2;
  }
  b->block += count;
}

BASELINE_KERNEL bool take_batch(baseline_blocks *b, baseline_tokens tokens, const uint16_t *starts, int count) {
  int left = b->first_column * b->mcu_blocks, right = (b->last_column + 1) * b->mcu_blocks;
  int end = b->mcus_across * b->mcu_blocks;
  while (count) {
    bool in_rows = b->row >= b->first_row, inside = in_rows && b->block >= left && b->block < right;
    int n = (inside ? right : in_rows && b->block < left ? left : end) - b->block;
    if (n > count) n = count;
    if (inside) take_blocks(b, tokens, starts, n, true);
    else take_blocks(b, tokens, starts, n, false);
    starts += n, count -= n;
    if (b->block < end) continue;
    if (in_rows && !b->take_row(b)) return false;
    b->block = 0;
    if (++b->row > b->last_row) return false;
  }
  return true;
}

IMAGE_AVX512 int image_baseline_take_tokens(baseline_blocks *b, baseline_tokens tokens, int n) {
  for (;;) {
    uint16_t starts[1 + BATCH_TOKENS / 2 + 32];
    bool damaged = false, last = n <= BATCH_TOKENS;
    int count = find_blocks(tokens.reaches, last ? n : BATCH_TOKENS, starts, &damaged);
    if (!take_batch(b, tokens, starts, count) || damaged) return BASELINE_STOP;
    tokens = baseline_after(tokens, starts[count]), n -= starts[count];
    if (last) return n;
  }
}

#endif
