// Builds the lookup tables that jpeg_baseline.h describes.
#include "jpeg_baseline.h"

#ifdef IMAGE_X86

enum { LARGEST_SIZE = 11 };  // of a magnitude in an 8-bit file

IMAGE_INLINE bool ends_block(unsigned symbol, bool is_ac) { return is_ac && !(symbol & 15) && symbol != 0xf0; }

IMAGE_INLINE uint32_t entry(unsigned length, unsigned addend, unsigned reach) {
  return length | (addend & 0xffff) << 8 | reach << 24;
}

// Sets the entries of all bits that begin with the prefix, which has a zero. Returns false if too many follow that.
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
  if (!size)
    return fill(entries, code, length, entry(length, -code, ends_block(symbol, is_ac) ? BASELINE_END_OF_BLOCK : reach));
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
  for (size_t i = 0, unused = baseline_index((code << 15) - 1); i < unused; i++)
    entries[i] = entry(1, 0, BASELINE_DAMAGE);
  return true;
}

static uint8_t lane_symbol(unsigned symbol, bool is_ac) {
  if ((symbol & 15) > LARGEST_SIZE) return BASELINE_SIZE_OF_DAMAGE;
  return ends_block(symbol, is_ac) ? BASELINE_SIZE_OF_END : symbol;
}

static int longest_length(const JHUFF_TBL *table) {
  int length = 16;
  while (!table->bits[length]) length--;
  return length;
}

static void build_limits(baseline_codes *codes, int number, const JHUFF_TBL *table) {
  uint16_t limits[16];
  for (int length = 1, longest = longest_length(table), code = 0; length < 16; length++) {
    code = 2 * code + table->bits[length];
    limits[length] = length < longest ? code << (16 - length) : UINT16_MAX;
  }
  // Each level repeats, so that the higher bits of an index do not count.
  for (int level = 0; level < 4; level++)
    for (int answers = 0; answers < 1 << level; answers++)
      for (int i = number << level | answers; i < 32; i += BASELINE_CODES << level)
        codes->limits[level][i] = ~limits[(2 * answers + 1) << (3 - level)];
}

// The bits that are no code become symbols too, as long as the longest. Encoders leave only one.
static bool build_symbols(baseline_codes *codes, const baseline_code_spec *specs, int count) {
  unsigned next_code[BASELINE_CODES] = {0}, taken[BASELINE_CODES] = {0}, place = 1;
  int longest[BASELINE_CODES];
  codes->symbols[0] = BASELINE_SIZE_OF_DAMAGE;
  for (int i = 0; i < count; i++) {
    longest[i] = longest_length(specs[i].table);
    // No limit can lie above 16 ones, so those are always found to have 16 bits. They wrap to the first symbol.
    codes->offsets[16 * i + 15] = 1;
  }
  for (int length = 1; length <= 16; length++) {
    for (int i = 0; i < count; i++) {
      if (length > longest[i]) continue;
      unsigned used = specs[i].table->bits[length], all = length == longest[i] ? (1 << length) - next_code[i] : used;
      if (place + all > BASELINE_SYMBOLS) return false;
      codes->offsets[16 * i + length - 1] = place - next_code[i];
      for (unsigned j = 0; j < all; j++)
        codes->symbols[place++] =
            j < used ? lane_symbol(specs[i].table->huffval[taken[i]++], specs[i].is_ac) : BASELINE_SIZE_OF_DAMAGE;
      next_code[i] = 2 * (next_code[i] + used);
    }
    if (place <= 128) codes->common_length = length;
  }
  return true;
}

IMAGE_AVX512 bool image_baseline_build_codes(baseline_codes *codes, const baseline_code_spec *specs, int count) {
  for (int i = 0; i < count; i++) {
    if (!build_entries(codes->entries[i], specs[i].table, specs[i].is_ac)) return false;
    build_limits(codes, i, specs[i].table);
  }
  return build_symbols(codes, specs, count);
}

#endif
