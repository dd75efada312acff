// Lookup tables for jpeg_huffman.c.
#include <string.h>

#include "jpeg_huffman.h"

enum {
  BITS = IMAGE_LOOKUP_BITS,
  MAX_MAGNITUDE_BITS = 10,  // all that baseline allows; it bounds a pair's length for the bit reader
  PAIRS_PAY_BYTES = 4000,   // a shorter scan is decoded sooner than its pairs are built
  RUNS_PAY_BYTES = 500000,  // the same for runs, which save less and cost more
};

static void build_single(image_code *code) {
  memset(code->single, 0, sizeof code->single);
  unsigned next = 0, index = 0;
  for (int length = 1; length <= 16; length++, next *= 2) {
    code->offset[length] = (int)index - (int)next;
    for (int i = 0; i < code->counts[length]; i++, index++, next++) {
      if (length > BITS) continue;
      uint16_t *entries = code->single + (next << (BITS - length)), entry = length << 8 | code->symbols[index];
      for (int j = 0; j < 1 << (BITS - length); j++) entries[j] = entry;
    }
    code->limit[length] = next << (16 - length);
  }
}

static image_symbol_pair lone_symbol(uint16_t entry) {
  int length = entry >> 8, run = entry >> 4 & 15, size = entry & 15;
  if (!length || size > MAX_MAGNITUDE_BITS) return (image_symbol_pair){.advance = IMAGE_NO_PAIR};
  if (!size && run != 15) return (image_symbol_pair){length, IMAGE_ENDS_BLOCK, .first_advance = 1};
  return (image_symbol_pair){length + size, run + 1, run + 1, 0, (1 << size) - 1, (1 << size) >> 1};
}

// The second symbol joins the first if its code is within the index; its magnitude need not be.
static void build_pairs(image_code *code) {
  for (unsigned i = 0; i < 1 << BITS; i++) {
    image_symbol_pair first = code->pairs[i] = lone_symbol(code->single[i]);
    if (first.advance >= IMAGE_ENDS_BLOCK || first.length >= BITS || first.mask > INT8_MAX) continue;
    uint16_t entry = code->single[(i << first.length) & ((1 << BITS) - 1)];
    image_symbol_pair pair = lone_symbol(entry);
    if (pair.advance == IMAGE_NO_PAIR || first.length + (entry >> 8) > BITS) continue;
    int magnitude = i >> (BITS - first.length) & first.mask;
    pair.first_value = magnitude < first.half ? magnitude - first.mask : magnitude;
    pair.first_advance = first.advance;
    pair.length += first.length;
    if (pair.advance != IMAGE_ENDS_BLOCK) pair.advance += first.advance;
    code->pairs[i] = pair;
  }
  code->has_pairs = true;
}

// As in a pair, only the last symbol's magnitude may lie beyond the index.
static image_symbol_run run_at(const image_code *code, unsigned index) {
  image_symbol_run run = {0, 0};
  while (run.length < IMAGE_SKIP_BITS) {
    uint16_t entry = code->single[(index << run.length & ((1 << IMAGE_SKIP_BITS) - 1)) >> (IMAGE_SKIP_BITS - BITS)];
    image_symbol_pair next = lone_symbol(entry);
    if (next.advance == IMAGE_NO_PAIR || run.length + (entry >> 8) > IMAGE_SKIP_BITS) break;
    if (next.advance != IMAGE_ENDS_BLOCK && run.advance + next.advance >= 63) break;
    run.length += next.length, run.advance += next.advance;
    if (next.advance == IMAGE_ENDS_BLOCK) break;
  }
  return run.length ? run : (image_symbol_run){0, IMAGE_NO_RUN};
}

static void build_runs(image_code *code) {
  for (unsigned i = 0; i < 1 << IMAGE_SKIP_BITS; i++) code->runs[i] = run_at(code, i);
  code->has_runs = true;
}

void image_code_prepare(image_code *code, const JHUFF_TBL *spec, bool is_ac, size_t scan_bytes) {
  size_t symbols = 0;
  for (int length = 1; length <= 16; length++) symbols += spec->bits[length];
  bool seen = !memcmp(code->counts + 1, spec->bits + 1, 16) && !memcmp(code->symbols, spec->huffval, symbols);
  if (!seen) {
    memcpy(code->counts, spec->bits, sizeof code->counts);
    memcpy(code->symbols, spec->huffval, symbols);
    code->has_pairs = code->has_runs = false;
    build_single(code);
  }
  if (is_ac && !code->has_pairs && (seen || scan_bytes >= PAIRS_PAY_BYTES)) build_pairs(code);
  if (is_ac && !code->has_runs && (seen || scan_bytes >= RUNS_PAY_BYTES)) build_runs(code);
}
