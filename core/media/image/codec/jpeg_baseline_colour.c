// libjpeg's "fancy" upsampling and its conversion from YCbCr, 32 pixels at a time.
#include "jpeg_baseline.h"

#ifdef IMAGE_X86

BASELINE_KERNEL __m512i pairs(int16_t a, int16_t b) { return _mm512_set1_epi32((uint16_t)a | (uint32_t)b << 16); }
BASELINE_KERNEL __m512i widen(const uint8_t *p) { return _mm512_cvtepu8_epi16(_mm256_loadu_si256((const void *)p)); }

// For each pixel, the sum of its own sample and the next nearest, with these weights.
BASELINE_KERNEL __m512i blend_across(const uint8_t *samples, int own, int neighbour) {
#define NEAREST_TWO(i) (i / 4 + (i % 2 ? i & 2 : 1))
  __m512i row = _mm512_castsi256_si512(_mm256_loadu_si256((const void *)(samples - 1)));
  return _mm512_maddubs_epi16(_mm512_permutexvar_epi8(BASELINE_BYTES(NEAREST_TWO), row),
                              _mm512_set1_epi16(own | neighbour << 8));
}

// The chroma of the pixels from x, centred on zero. Even and odd pixels round differently.
BASELINE_KERNEL __m512i chroma_at(baseline_chroma c, int x, const baseline_sampling sampling) {
  enum { CENTRE = CENTERJSAMPLE };
  if (sampling == BASELINE_444) return _mm512_sub_epi16(widen(c.near + x), _mm512_set1_epi16(CENTRE));
  if (sampling == BASELINE_422)
    return _mm512_srai_epi16(
        _mm512_add_epi16(blend_across(c.near + x / 2, 3, 1), pairs(1 - 4 * CENTRE, 2 - 4 * CENTRE)), 2);
  __m512i sum = _mm512_add_epi16(blend_across(c.near + x / 2, 9, 3), blend_across(c.far + x / 2, 3, 1));
  return _mm512_srai_epi16(_mm512_add_epi16(sum, pairs(8 - 16 * CENTRE, 7 - 16 * CENTRE)), 4);
}

// Red's factor does not fit in a word, so the result is too large by the red chroma.
BASELINE_KERNEL __m512i green_part(__m512i blue_and_red) {
  __m512i sum = _mm512_dpwssd_epi32(_mm512_set1_epi32(1 << 15), blue_and_red, pairs(-22554, 65536 - 46802));
  return _mm512_srai_epi32(sum, 16);
}

BASELINE_KERNEL void store_rgb(uint8_t *out, __m512i r, __m512i g, __m512i b) {
#define INTERLEAVED(i) (i / 24 % 4 * 16 + i / 3 % 8 + (i % 3 == 2 ? 64 : i % 3 * 8))
#define INTERLEAVED_LATER(i) INTERLEAVED((i + 64))
  __m512i red_and_green = _mm512_packus_epi16(r, g), blue = _mm512_packus_epi16(b, b);
  _mm512_storeu_si512(out, _mm512_permutex2var_epi8(red_and_green, BASELINE_BYTES(INTERLEAVED), blue));
  __m512i later = _mm512_permutex2var_epi8(red_and_green, BASELINE_BYTES(INTERLEAVED_LATER), blue);
  _mm256_storeu_si256((void *)(out + 64), _mm512_castsi512_si256(later));
}

// The library's factors have 16 fractional bits. With 15, those of red and blue still round alike for every byte.
BASELINE_KERNEL void convert(const baseline_sampling sampling, const uint8_t *luma, baseline_chroma blue,
                             baseline_chroma red, uint8_t *out, int width) {
  for (int x = 0; x < width; x += 32, out += 96) {
    __m512i y = widen(luma + x);
    if (sampling == BASELINE_GREY) {
      store_rgb(out, y, y, y);
      continue;
    }
    __m512i cb = chroma_at(blue, x, sampling), cr = chroma_at(red, x, sampling);
    __m512i r = _mm512_add_epi16(cr, _mm512_mulhrs_epi16(cr, _mm512_set1_epi16(13173)));
    __m512i b = _mm512_add_epi16(cb, _mm512_mulhrs_epi16(cb, _mm512_set1_epi16(25297)));
    __m512i g =
        _mm512_packs_epi32(green_part(_mm512_unpacklo_epi16(cb, cr)), green_part(_mm512_unpackhi_epi16(cb, cr)));
    store_rgb(out, _mm512_add_epi16(y, r), _mm512_add_epi16(y, _mm512_sub_epi16(g, cr)), _mm512_add_epi16(y, b));
  }
}

IMAGE_AVX512 void image_baseline_colour(baseline_sampling sampling, const uint8_t *luma, baseline_chroma blue,
                                        baseline_chroma red, uint8_t *out, int width) {
  if (sampling == BASELINE_444) convert(BASELINE_444, luma, blue, red, out, width);
  else if (sampling == BASELINE_420) convert(BASELINE_420, luma, blue, red, out, width);
  else if (sampling == BASELINE_422) convert(BASELINE_422, luma, blue, red, out, width);
  else convert(BASELINE_GREY, luma, blue, red, out, width);
}

#endif
