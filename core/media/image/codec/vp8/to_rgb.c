// Upsamples chroma and converts to RGB, with libwebp's arithmetic.
#ifdef __x86_64__
#include "frame.h"

typedef uint16_t words __attribute__((vector_size(32)));

// Gives 16 pixels 9, 3, 3 and 1 sixteenths of the four samples around each. Both rows start at that of the first pixel.
INLINE words upsample(const uint8_t *near, const uint8_t *far) {
  const __m256i pairs = _mm256_setr_epi8(1, 0, 1, 2, 2, 1, 2, 3, 3, 2, 3, 4, 4, 3, 4, 5, 5, 4, 5, 6, 6, 5, 6, 7, 7, 6, 7, 8, 8, 7, 8, 9);
  __m256i a = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(near - 1))), pairs);
  __m256i b = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(far - 1))), pairs);
  return ((words)_mm256_maddubs_epi16(a, _mm256_set1_epi16(0x0309)) + (words)_mm256_maddubs_epi16(b, _mm256_set1_epi16(0x0103)) + 8) >> 4;
}

// x * factor >> 8
INLINE words scale(words x, uint16_t factor) { return (words)_mm256_mulhi_epu16((__m256i)(x << 8), _mm256_set1_epi16(factor)); }

// (plus - minus) >> 6, or 0 if that is less.
INLINE __m256i level(words plus, words minus) { return _mm256_srli_epi16(_mm256_subs_epu16((__m256i)plus, (__m256i)minus), 6); }

INLINE void convert(uint8_t *out, words y, words u, words v) {
  const words none = {0};
  y = scale(y, 19077);
  __m256i red_green = _mm256_packus_epi16(level(y + scale(v, 26149), none + 14234), level(y + 8708, scale(u, 6419) + scale(v, 13320)));
  __m256i blue = _mm256_packus_epi16(level(y + scale(u, 33050), none + 17685), (__m256i)none);
  // Each lane's 8 pixels are 16 bytes and 8 more.
  __m256i first = PICK(red_green, 0, 8, Z, 1, 9, Z, 2, 10, Z, 3, 11, Z, 4, 12, Z, 5) |
                  PICK(blue, Z, Z, 0, Z, Z, 1, Z, Z, 2, Z, Z, 3, Z, Z, 4, Z);
  __m256i rest = PICK(red_green, 13, Z, 6, 14, Z, 7, 15, Z, Z, Z, Z, Z, Z, Z, Z, Z) |
                 PICK(blue, Z, 5, Z, Z, 6, Z, Z, 7, Z, Z, Z, Z, Z, Z, Z, Z);
  _mm256_storeu_si256((void *)out, _mm256_permute2x128_si256(first, rest, 0x20));
  _mm256_storeu_si256((void *)(out + 24), _mm256_permute2x128_si256(first, rest, 0x31));
}

AVX2 void vp8_to_rgb(const planes *from, const vp8_request *request) {
  const planes p = *from;
  const vp8_request r = *request;
  int last_row = (r.full_height - 1) / 2, last_column = (r.full_width - 1) / 2;
  // The samples at the picture's sides are repeated beyond them.
  for (int y = r.y ? (r.y - 1) / 2 : 0; y <= last_row && y <= (r.y + r.height) / 2; y++) {
    uint8_t *u = p.u + y * p.stride, *v = p.v + y * p.stride;
    u[-1] = u[0], u[last_column + 1] = u[last_column];
    v[-1] = v[0], v[last_column + 1] = v[last_column];
  }
  for (int y = r.y; y < r.y + r.height; y++) {
    int other = y % 2 ? y / 2 + (y / 2 < last_row) : y / 2 - (y > 0);
    size_t near = y / 2 * p.stride + r.x / 2, far = other * p.stride + r.x / 2;
    const uint8_t *luma = p.y + y * p.stride + r.x;
    uint8_t *out = r.out + (y - r.y) * r.stride;
    for (int x = 0; x < r.width; x += 16, near += 8, far += 8, out += 48)
      convert(out, (words)_mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)(luma + x))),
              upsample(p.u + near, p.u + far), upsample(p.v + near, p.v + far));
  }
}
#endif
