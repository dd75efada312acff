// Builds the lookup tables that jpeg_baseline.h describes.
#include "jpeg_baseline.h"

#ifdef IMAGE_X86

enum { LARGEST_SIZE = 11 };  // of a magnitude in an 8-bit file

IMAGE_INLINE bool ends_block(unsigned symbol, bool is_ac) { return is_ac && !(symbol & 15) && symbol != 0xf0; }

IMAGE_INLINE uint32_t entry(unsigned length, unsigned addend, unsigned reach) {
  return length | (addend & 0xffff) << 8 | reach << 24;
}

// Sets the entries of all bits that begin with the prefix, which has a zero. Returns false if it is too long after that.
BASELINE_KERNEL bool fill(uint32_t *entries, uint32_t prefix, int length, uint32_t value) {
  uint32_t lowest = prefix << (32 - length), highest = lowest | UINT32_MAX >> length;
  if (length - __builtin_clz(~lowest) > 8) return false;
  size_t i = baseline_index(highest), end = baseline_index(lowest) + 1;
  for (; i + 16 < end; i += 16) _mm512_storeu_si512(entries + i, _mm512_set1_epi32(value));
  _mm512_mask_storeu_epi32(entries + i, (1 << (end - i)) - 1, _mm512_set1_epi32(value));
  return true;
}

// The first bit of a magnitude is its sign, so each sign has an entry of its own.
BASELINE_KERNEL bool add_symbol(uint32_t *entries, unsigned code, int length, unsigned symbol, bool is_ac) {
  unsigned size = symbol & 15, reach = (symbol >> 4) + 1, shifted = code << size;
  if (!size) return fill(entries, code, length, entry(length, -code, ends_block(symbol, is_ac) ? BASELINE_END_OF_BLOCK : reach));
  return fill(entries, 2 * code, length + 1, entry(length + size, 1 - (1 << size) - shifted, reach)) &&
         fill(entries, 2 * code + 1, length + 1, entry(length + size, -shifted, reach));
}

BASELINE_KERNEL bool build_entries(uint32_t *entries, const JHUFF_TBL *spec, bool is_ac) {
  unsigned code = 0, index = 0;
  for (int length = 1; length <= 16; length++, code *= 2) {
    unsigned count = spec->bits[length];
    if (index + count > 256 || code + count >= 1u << length) return false;  // No code is all ones.
    for (; count; count--, code++, index++) {
      unsigned symbol = spec->huffval[index];
      if ((!is_ac && symbol > 15) || !add_symbol(entries, code, length, symbol, is_ac)) return false;
    }
  }
  if (!code) return false;
  // The codes lie together, and the bits that follow them are no code.
  for (size_t i = 0, unused = baseline_index((code << 15) - 1); i < unused; i++) entries[i] = entry(1, 0, BASELINE_DAMAGE);
  return true;
}

static uint8_t lane_symbol(unsigned symbol, bool is_ac) {
  if ((symbol & 15) > LARGEST_SIZE) return BASELINE_SIZE_OF_DAMAGE;
  return ends_block(symbol, is_ac) ? BASELINE_SIZE_OF_END : symbol;
}

// The bits that are no code become symbols too, as long as the longest. Encoders leave only one.
static bool build_search(baseline_codes *codes, int number, const JHUFF_TBL *spec, bool is_ac) {
  int longest = 16, first = codes->symbol_count, count = 0;
  while (!spec->bits[longest]) longest--;
  uint16_t limits[17], *offsets = codes->offsets + 16 * number;
  unsigned code = 0;
  for (int length = 1; length <= longest; length++) {
    offsets[length - 1] = first + count - (code *= 2);
    code += spec->bits[length], count += spec->bits[length];
    limits[length] = code << (16 - length);
  }
  int unused = (1 << longest) - code;
  if ((codes->symbol_count += count + unused) > BASELINE_SYMBOLS) return false;
  for (int i = 0; i < count; i++) codes->symbols[first + i] = lane_symbol(spec->huffval[i], is_ac);
  memset(codes->symbols + first + count, BASELINE_SIZE_OF_DAMAGE, unused);
  // No limit can lie above 16 ones, so those are always found to have 16 bits.
  for (int length = longest; length < 16; length++) limits[length] = UINT16_MAX;
  if (longest < 16) offsets[15] = first + count - UINT16_MAX;

  for (int level = 0; level < 4; level++)
    for (int answers = 0; answers < 1 << level; answers++)
      for (int i = number << level | answers; i < 32; i += BASELINE_CODES << level)  // Higher bits of an index do not count.
        codes->limits[level][i] = ~limits[(2 * answers + 1) << (3 - level)];
  return true;
}

IMAGE_AVX512 bool image_baseline_add_code(baseline_codes *codes, int number, const JHUFF_TBL *spec, bool is_ac) {
  if (!number) codes->symbol_count = 0;
  return build_entries(codes->entries[number], spec, is_ac) && build_search(codes, number, spec, is_ac);
}

#endif
