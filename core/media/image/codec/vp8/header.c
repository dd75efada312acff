// Reads a picture's header.
#ifdef __x86_64__
#include "header.h"
#include "tables.h"

AVX2 static int read_number(bool_reader *r, int bits) {
  int value = 0;
  while (bits--) value = 2 * value + read_digit(r, 128);
  return value;
}

AVX2 static bool read_flag(bool_reader *r) { return read_number(r, 1); }

// A signed number that is 0 unless a flag announces it.
AVX2 static int read_optional(bool_reader *r, int bits) {
  if (!read_flag(r)) return 0;
  int magnitude = read_number(r, bits);
  return read_flag(r) ? -magnitude : magnitude;
}

static int clamp(int value, int least, int most) { return value < least ? least : value > most ? most : value; }
static size_t uint24(const uint8_t *b) { return b[0] | b[1] << 8 | b[2] << 16; }

// How the segments' quantizers and filter levels differ from the picture's.
typedef struct {
  bool absolute;
  int quantizers[SEGMENTS], levels[SEGMENTS];
} segmentation;

AVX2 static segmentation read_segmentation(header *h) {
  bool_reader *r = &h->modes;
  segmentation s = {.absolute = read_flag(r)};
  if (!(h->has_segment_map = s.absolute)) return s;
  h->has_segment_map = read_flag(r);
  if (read_flag(r)) {
    s.absolute = read_flag(r);
    for (int i = 0; i < SEGMENTS; i++) s.quantizers[i] = read_optional(r, 7);
    for (int i = 0; i < SEGMENTS; i++) s.levels[i] = read_optional(r, 6);
  }
  for (int i = 0; h->has_segment_map && i < SEGMENTS - 1; i++) h->segment_probabilities[i] = read_flag(r) ? read_number(r, 8) : 255;
  return s;
}

AVX2 static filter_strength strength_of(int level, int sharpness) {
  if (!(level = clamp(level, 0, 63))) return (filter_strength){0};
  int interior = sharpness ? clamp(level >> (sharpness > 4 ? 2 : 1), 1, 9 - sharpness) : level;
  return (filter_strength){2 * level + interior, interior, level >= 40 ? 2 : level >= 15};
}

// Returns false for the simple filter, which encoders use only when they are told to.
AVX2 static bool read_filters(header *h, const segmentation *s) {
  bool_reader *r = &h->modes;
  bool simple = read_flag(r);
  int level = read_number(r, 6), sharpness = read_number(r, 3), deltas[8] = {0};
  enum { OF_KEY_FRAMES = 0, OF_BY_BLOCK = 4 };
  if (read_flag(r) && read_flag(r))
    for (int i = 0; i < 8; i++) deltas[i] = read_optional(r, 6);
  for (int i = 0; i < SEGMENTS; i++) {
    int own = s->levels[i] + (s->absolute ? 0 : level) + deltas[OF_KEY_FRAMES];
    h->segments[i].filters[false] = strength_of(own, sharpness);
    h->segments[i].filters[true] = strength_of(own + deltas[OF_BY_BLOCK], sharpness);
  }
  h->is_filtered = level > 0;
  return !(simple && h->is_filtered);
}

// A value that starts at 255 is not below the range, so no encoder writes it.
AVX2 static bool open_partition(bool_reader *r, const uint8_t **at, size_t size, const uint8_t *end) {
  if (size == 0 || size > (size_t)(end - *at) || **at == 255) return false;
  *r = open_reader(*at, size), *at += size;
  return true;
}

AVX2 static bool open_token_partitions(header *h, const uint8_t *sizes, const uint8_t *end) {
  h->partitions = 1 << read_number(&h->modes, 2);
  if (end - sizes < 3 * (h->partitions - 1)) return false;
  const uint8_t *at = sizes + 3 * (h->partitions - 1);
  for (int i = 0; i < h->partitions; i++)
    if (!open_partition(&h->tokens[i], &at, i < h->partitions - 1 ? uint24(sizes + 3 * i) : (size_t)(end - at), end)) return false;
  return true;
}

AVX2 static void read_quantizers(header *h, const segmentation *s) {
  enum { LUMA_DC, Y2_DC, Y2_AC, CHROMA_DC, CHROMA_AC, DELTAS };
  int base = read_number(&h->modes, 7), deltas[DELTAS];
  for (int i = 0; i < DELTAS; i++) deltas[i] = read_optional(&h->modes, 4);
  for (int i = 0; i < SEGMENTS; i++) {
    int q = s->quantizers[i] + (s->absolute ? 0 : base), y2_ac = ac_steps[clamp(q + deltas[Y2_AC], 0, 127)] * 155 / 100;
    h->segments[i].luma = (quantizer){dc_steps[clamp(q + deltas[LUMA_DC], 0, 127)], ac_steps[clamp(q, 0, 127)]};
    h->segments[i].y2 = (quantizer){2 * dc_steps[clamp(q + deltas[Y2_DC], 0, 127)], y2_ac < 8 ? 8 : y2_ac};
    h->segments[i].chroma = (quantizer){dc_steps[clamp(q + deltas[CHROMA_DC], 0, 117)], ac_steps[clamp(q + deltas[CHROMA_AC], 0, 127)]};
  }
}

AVX2 static void read_probabilities(header *h) {
  static const uint8_t band_of[16] = {0, 1, 2, 3, 6, 4, 5, 6, 6, 6, 6, 6, 6, 6, 6, 7};
  for (int kind = 0, i = 0; kind < BLOCK_KINDS; kind++) {
    token_probabilities bands[BANDS];
    for (int band = 0; band < BANDS; band++)
      for (int c = 0; c < CONTEXTS; c++)
        for (int node = 0; node < TOKEN_NODES; node++, i++)
          bands[band][c][node] = read_bool(&h->modes, keep_probabilities[i]) ? read_number(&h->modes, 8) : default_token_probabilities[i];
    for (int place = 0; place < 16; place++) memcpy(h->probabilities[kind][place], bands[band_of[place]], sizeof *bands);
  }
  if ((h->has_skips = read_flag(&h->modes))) h->skip_probability = read_number(&h->modes, 8);
}

AVX2 bool vp8_read_header(header *h, const uint8_t *data, size_t size) {
  enum { NOT_KEY_FRAME = 1, UNKNOWN_VERSION = 8, SHOWN = 16, FRAME_TAG_BYTES = 10 };
  if (size < FRAME_TAG_BYTES || (data[0] & (NOT_KEY_FRAME | UNKNOWN_VERSION | SHOWN)) != SHOWN) return false;
  const uint8_t *at = data + FRAME_TAG_BYTES, *end = data + size;
  if (!open_partition(&h->modes, &at, uint24(data) >> 5, end)) return false;
  read_number(&h->modes, 2);  // the colour space, and whether pixels need clamping
  segmentation s = read_segmentation(h);
  if (!read_filters(h, &s) || !open_token_partitions(h, at, end)) return false;
  read_quantizers(h, &s);
  read_flag(&h->modes);  // whether later frames keep the probabilities
  read_probabilities(h);
  return true;
}
#endif
