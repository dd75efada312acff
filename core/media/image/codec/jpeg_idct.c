// Inverse DCTs that shrink a block to 4 or 2 pixels a side. libjpeg-turbo's average squares of pixels, which aliases
// fine detail. These leave out the frequencies that the smaller block cannot hold: a better filter, and less work.
#include <string.h>

#include "jpeg_patches.h"

#ifdef IMAGE_X86
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

// The head of libjpeg's private struct jpeg_inverse_dct.
typedef struct {
  void (*start_pass)(j_decompress_ptr);
  image_idct *inverse[MAX_COMPONENTS];
} idct_methods;

// cos(n * pi / 8) / 2, in 14 fractional bits. The first pass keeps two of them.
enum { COS1 = 7568, COS2 = 5793, COS3 = 3135, FIRST_SHIFT = 12, SECOND_SHIFT = 16 };
enum { FIRST_BIAS = 1 << (FIRST_SHIFT - 1), SECOND_BIAS = 257 << (SECOND_SHIFT - 1) };  // 128 is mid-grey

static const int basis[4][4] = {  // [pixel][frequency]
    {COS2, COS1, COS2, COS3}, {COS2, COS3, -COS2, -COS1}, {COS2, -COS3, -COS2, COS1}, {COS2, -COS1, COS2, -COS3}};

IMAGE_INLINE int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }

// Only a corrupt file overflows 16 bits. It wraps, so no later sum can overflow 32.
IMAGE_INLINE int16_t dequantised(const jpeg_component_info *c, const JCOEF *block, int i) {
  return block[i] * c->quant_table->quantval[i];
}

static void idct_2x2(j_decompress_ptr cinfo, jpeg_component_info *c, JCOEFPTR block, JSAMPARRAY rows, JDIMENSION x) {
  int mean = dequantised(c, block, 0) + 128 * 8 + 4, across = dequantised(c, block, 1);
  int down = dequantised(c, block, DCTSIZE), diagonal = dequantised(c, block, DCTSIZE + 1);
  uint8_t *top = rows[0] + x, *bottom = rows[1] + x;
  top[0] = clamp((mean + down + across + diagonal) >> 3, 0, 255);
  top[1] = clamp((mean + down - across - diagonal) >> 3, 0, 255);
  bottom[0] = clamp((mean - down + across - diagonal) >> 3, 0, 255);
  bottom[1] = clamp((mean - down - across + diagonal) >> 3, 0, 255);
}

static void idct_4x4(j_decompress_ptr cinfo, jpeg_component_info *c, JCOEFPTR block, JSAMPARRAY rows, JDIMENSION x) {
  int values[4][4];
  for (int i = 0; i < 16; i++) values[i / 4][i % 4] = dequantised(c, block, i / 4 * DCTSIZE + i % 4);
  for (int y = 0; y < 4; y++) {
    int row[4];
    for (int u = 0; u < 4; u++) {
      int sum = FIRST_BIAS;
      for (int v = 0; v < 4; v++) sum += basis[y][v] * values[v][u];
      row[u] = clamp(sum >> FIRST_SHIFT, INT16_MIN, INT16_MAX);
    }
    for (int i = 0; i < 4; i++) {
      int sum = SECOND_BIAS;
      for (int u = 0; u < 4; u++) sum += basis[i][u] * row[u];
      rows[y][x + i] = clamp(sum >> SECOND_SHIFT, 0, 255);
    }
  }
}

#ifdef IMAGE_X86
IMAGE_INLINE __m128i low_frequencies(const jpeg_component_info *c, const JCOEF *block, int v) {
  return _mm_mullo_epi16(_mm_loadl_epi64((const void *)(block + v * DCTSIZE)),
                         _mm_loadl_epi64((const void *)(c->quant_table->quantval + v * DCTSIZE)));
}

IMAGE_INLINE __m128i weigh(__m128i pairs, int16_t a, int16_t b) {
  return _mm_madd_epi16(pairs, _mm_setr_epi16(a, b, a, b, a, b, a, b));
}

// Takes a row's frequencies 0 and 1 in every lane of low, and 2 and 3 in every lane of high.
IMAGE_INLINE __m128i across(__m128i low, __m128i high) {
#define COLUMNS(u) \
  _mm_setr_epi16(basis[0][u], basis[0][u + 1], basis[1][u], basis[1][u + 1], basis[2][u], basis[2][u + 1], \
                 basis[3][u], basis[3][u + 1])
  __m128i sum = _mm_add_epi32(_mm_madd_epi16(low, COLUMNS(0)), _mm_madd_epi16(high, COLUMNS(2)));
  return _mm_srai_epi32(_mm_add_epi32(sum, _mm_set1_epi32(SECOND_BIAS)), SECOND_SHIFT);
}

IMAGE_INLINE __m128i two_rows(__m128i first, __m128i second) {
  __m128i both = _mm_packs_epi32(_mm_srai_epi32(first, FIRST_SHIFT), _mm_srai_epi32(second, FIRST_SHIFT));
  return _mm_packs_epi32(across(_mm_shuffle_epi32(both, 0x00), _mm_shuffle_epi32(both, 0x55)),
                         across(_mm_shuffle_epi32(both, 0xaa), _mm_shuffle_epi32(both, 0xff)));
}

// The vector twin of idct_4x4. It gives the same bytes.
IMAGE_AVX2 static void idct_4x4_vector(j_decompress_ptr cinfo, jpeg_component_info *c, JCOEFPTR block, JSAMPARRAY rows,
                                       JDIMENSION x) {
  __m128i even = _mm_unpacklo_epi16(low_frequencies(c, block, 0), low_frequencies(c, block, 2));
  __m128i odd = _mm_unpacklo_epi16(low_frequencies(c, block, 1), low_frequencies(c, block, 3));
  __m128i bias = _mm_set1_epi32(FIRST_BIAS);
  __m128i outer = _mm_add_epi32(weigh(even, COS2, COS2), bias), outer_step = weigh(odd, COS1, COS3);
  __m128i inner = _mm_add_epi32(weigh(even, COS2, -COS2), bias), inner_step = weigh(odd, COS3, -COS1);
  uint8_t pixels[16];
  _mm_storeu_si128((void *)pixels,
                   _mm_packus_epi16(two_rows(_mm_add_epi32(outer, outer_step), _mm_add_epi32(inner, inner_step)),
                                    two_rows(_mm_sub_epi32(inner, inner_step), _mm_sub_epi32(outer, outer_step))));
  for (int y = 0; y < 4; y++) memcpy(rows[y] + x, pixels + 4 * y, 4);
}
#elif defined(__aarch64__)
IMAGE_INLINE int16x4_t low_frequencies(const jpeg_component_info *c, const JCOEF *block, int v) {
  return vmul_s16(vld1_s16(block + v * DCTSIZE), (int16x4_t)vld1_u16(c->quant_table->quantval + v * DCTSIZE));
}

// Takes a row's sums from the first pass, and returns its pixels.
IMAGE_INLINE uint16x4_t across(int32x4_t sums) {
  int16x4_t row = vqrshrn_n_s32(sums, FIRST_SHIFT);
  int32x4_t sum = vdupq_n_s32(SECOND_BIAS);
#define ADD_COLUMN(u) sum = vmlal_lane_s16(sum, ((int16x4_t){basis[0][u], basis[1][u], basis[2][u], basis[3][u]}), row, u)
  ADD_COLUMN(0), ADD_COLUMN(1), ADD_COLUMN(2), ADD_COLUMN(3);
  return vqshrun_n_s32(sum, SECOND_SHIFT);
}

// The NEON twin of idct_4x4. It gives the same bytes.
static void idct_4x4_vector(j_decompress_ptr cinfo, jpeg_component_info *c, JCOEFPTR block, JSAMPARRAY rows, JDIMENSION x) {
  int16x4_t first = low_frequencies(c, block, 1), second = low_frequencies(c, block, 2), third = low_frequencies(c, block, 3);
  int32x4_t mean = vmull_n_s16(low_frequencies(c, block, 0), COS2);
  int32x4_t outer = vmlal_n_s16(mean, second, COS2), outer_step = vmlal_n_s16(vmull_n_s16(first, COS1), third, COS3);
  int32x4_t inner = vmlsl_n_s16(mean, second, COS2), inner_step = vmlsl_n_s16(vmull_n_s16(first, COS3), third, COS1);
  uint32x2_t top = (uint32x2_t)vqmovn_u16(vcombine_u16(across(outer + outer_step), across(inner + inner_step)));
  uint32x2_t bottom = (uint32x2_t)vqmovn_u16(vcombine_u16(across(inner - inner_step), across(outer - outer_step)));
  uint32_t pixels[4] = {top[0], top[1], bottom[0], bottom[1]};
  for (int y = 0; y < 4; y++) memcpy(rows[y] + x, &pixels[y], 4);
}
#endif

image_idct *image_idct_shrinking(int size, bool vectors) {
#if defined(IMAGE_X86) || defined(__aarch64__)
  if (size == 4 && vectors) return idct_4x4_vector;
#endif
  return size == 4 ? idct_4x4 : idct_2x2;
}

void image_idct_install(j_decompress_ptr cinfo, bool vectors) {
  idct_methods *methods = (idct_methods *)cinfo->idct;
  for (int i = 0; i < cinfo->num_components; i++) {
    int size = BLOCK_SIZE(&cinfo->comp_info[i]);
    if (size == 2 || size == 4) methods->inverse[i] = image_idct_shrinking(size, vectors);
  }
}
