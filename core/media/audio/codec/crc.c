#include "native.h"

INLINE uint32_t by_table(const crc_tables *t, uint32_t crc, const uint8_t *p, size_t size) {
  for (; size >= 8; p += 8, size -= 8) {
    uint32_t next = 0;
    for (int i = 0; i < 8; i++) next ^= t->table[7 - i][p[i] ^ (i < 4 ? crc >> (24 - 8 * i) & 255 : 0)];
    crc = next;
  }
  for (; size > 0; p++, size--) crc = crc << 8 ^ t->table[0][crc >> 24 ^ *p];
  return crc;
}

#ifdef __x86_64__
#include <immintrin.h>

// Multiplies the first 64 bytes onto the next, which keeps the remainder, until only 64 are left for the table.
AVX2 static uint32_t by_folding(const crc_tables *t, uint32_t crc, const uint8_t *p, size_t blocks) {
  const __m128i *in = (const __m128i *)p, reverse = _mm_set_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  __m128i fold = _mm_loadu_si128((const __m128i *)t->fold), x[4];
  for (int i = 0; i < 4; i++) x[i] = _mm_shuffle_epi8(_mm_loadu_si128(in++), reverse);
  x[0] ^= _mm_set_epi32(crc, 0, 0, 0);
  while (--blocks > 0)
    for (int i = 0; i < 4; i++)
      x[i] = _mm_clmulepi64_si128(x[i], fold, 0x00) ^ _mm_clmulepi64_si128(x[i], fold, 0x11) ^ _mm_shuffle_epi8(_mm_loadu_si128(in++), reverse);
  for (int i = 0; i < 4; i++) x[i] = _mm_shuffle_epi8(x[i], reverse);
  return by_table(t, 0, (const uint8_t *)x, 64);
}
#elif defined(__aarch64__) && !defined(__clang__)
#include <arm_neon.h>

INLINE uint8x16_t reversed(uint8x16_t x) { return vqtbl1q_u8(x, (uint8x16_t){15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0}); }

__attribute__((target("+crypto"))) static uint32_t by_folding(const crc_tables *t, uint32_t crc, const uint8_t *p, size_t blocks) {
  poly64x2_t fold = (poly64x2_t)vld1q_u8((const uint8_t *)t->fold);
  uint8x16_t x[4];
  for (int i = 0; i < 4; i++, p += 16) x[i] = reversed(vld1q_u8(p));
  x[0] ^= (uint8x16_t)(uint32x4_t){0, 0, 0, crc};
  while (--blocks > 0)
    for (int i = 0; i < 4; i++, p += 16) {
      poly64x2_t halves = (poly64x2_t)x[i];
      x[i] = (uint8x16_t)vmull_p64(halves[0], fold[0]) ^ (uint8x16_t)vmull_high_p64(halves, fold) ^ reversed(vld1q_u8(p));
    }
  for (int i = 0; i < 4; i++) x[i] = reversed(x[i]);
  return by_table(t, 0, (const uint8_t *)x, 64);
}
#endif

uint32_t audio_crc(int kernels, const crc_tables *tables, uint32_t crc, const uint8_t *data, size_t size) {
#if defined(__x86_64__) || (defined(__aarch64__) && !defined(__clang__))
  if (kernels != AUDIO_PORTABLE && size >= 128) {
    crc = by_folding(tables, crc, data, size / 64);
    data += size / 64 * 64, size %= 64;
  }
#endif
  return by_table(tables, crc, data, size);
}
