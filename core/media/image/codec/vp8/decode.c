// Reads a picture's header, modes and coefficients, and hands each macroblock on.
#ifdef __x86_64__
#include "bool_reader.h"
#include "tables.h"

enum { MAX_PARTITIONS = 8, FRAME_TAG_BYTES = 10, MARGIN = 32 };
enum { LUMA_AFTER_Y2, Y2_BLOCK, CHROMA, LUMA };  // the kinds of block

typedef uint8_t token_probabilities[CONTEXTS][16];

typedef struct {
  bool_reader modes, tokens[MAX_PARTITIONS];  // Rows of macroblocks take the partitions of tokens in turn.
  int partitions;
  segment segments[SEGMENTS];
  bool has_segment_map, has_skips, is_filtered;
  uint8_t segment_probabilities[SEGMENTS - 1], skip_probability;
  token_probabilities probabilities[BLOCK_KINDS][16 + 1];  // by place in the zigzag
} header;

// What a macroblock's edge tells the one beyond it.
typedef struct {
  uint8_t modes[4];
  uint8_t has_tokens[4 + 2 + 2 + 1];  // luma, U, V and Y2
} context;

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

AVX2 static bool read_header(header *h, const uint8_t *data, size_t size) {
  enum { NOT_KEY_FRAME = 1, UNKNOWN_VERSION = 8, SHOWN = 16 };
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

INLINE int read_block_mode(bool_reader *r, const uint8_t *p) {
  if (!read_bool(r, p[0])) return DC;
  if (!read_bool(r, p[1])) return TRUE_MOTION;
  if (!read_bool(r, p[2])) return VERTICAL;
  if (!read_bool(r, p[3])) return read_bool(r, p[4]) ? DOWN_RIGHT + read_digit(r, p[5]) : HORIZONTAL;
  if (!read_bool(r, p[6])) return DOWN_LEFT;
  return read_bool(r, p[7]) ? HORIZONTAL_DOWN + read_digit(r, p[8]) : VERTICAL_LEFT;
}

// Returns whether the macroblock has tokens.
AVX2 static __attribute__((noinline)) bool read_modes(header *h, macroblock *m, context *above, context *left) {
  bool_reader r = h->modes;
  unsigned id = 0;
  if (h->has_segment_map) {
    id = read_digit(&r, h->segment_probabilities[0]);
    id = 2 * id + read_digit(&r, h->segment_probabilities[1 + id]);
  }
  m->segment = &h->segments[id];
  bool skipped = h->has_skips && read_digit(&r, h->skip_probability);
  if ((m->by_block = !read_bool(&r, 145))) {
    for (int i = 0; i < 16; i++) {
      uint8_t *over = &above->modes[i % 4], *beside = &left->modes[i / 4];
      m->luma_modes[i] = *over = *beside = read_block_mode(&r, mode_probabilities + (*over * MODES + *beside) * MODE_NODES);
    }
  } else {
    static const uint8_t modes[2][2] = {{DC, VERTICAL}, {HORIZONTAL, TRUE_MOTION}};
    unsigned first = read_digit(&r, 156), mode = modes[first][read_digit(&r, first ? 128 : 163)];
    m->luma_modes[0] = mode;
    memset(above->modes, mode, 4), memset(left->modes, mode, 4);
  }
  m->chroma_mode = !read_bool(&r, 142) ? DC : !read_bool(&r, 114) ? VERTICAL : read_digit(&r, 183) ? TRUE_MOTION : HORIZONTAL;
  h->modes = r;
  return !skipped;
}

// Reads a magnitude of 2 or more.
INLINE int read_large(bool_reader *r, const uint8_t *p) {
  static const uint8_t digits[4][12] = {
      {173, 148, 140}, {176, 155, 140, 135}, {180, 157, 141, 134, 130}, {254, 254, 243, 230, 196, 177, 153, 140, 133, 130, 129}};
  if (!read_bool(r, p[3])) return read_bool(r, p[4]) ? 3 + read_digit(r, p[5]) : 2;
  if (!read_bool(r, p[6])) {
    if (!read_bool(r, p[7])) return 5 + read_digit(r, 159);
    int high = read_digit(r, 165);
    return 7 + 2 * high + read_digit(r, 145);
  }
  unsigned category = read_digit(r, p[8]), extra = 0;
  category = 2 * category + read_digit(r, p[9 + category]);
  for (const uint8_t *digit = digits[category]; *digit; digit++) extra = 2 * extra + read_digit(r, *digit);
  return 3 + (8 << category) + extra;
}

// Reads a block's coefficients from the place that out and at are for, up to end. Returns whether it has any tokens.
INLINE bool read_block(bool_reader *r, const token_probabilities *at, const token_probabilities *end, int neighbours, int16_t *out) {
  const uint8_t *p = (*at)[neighbours];
  if (!read_bool(r, p[0])) return false;
  do {
    while (!read_bool(r, p[1])) {
      if (out += PLACES, ++at == end) return true;
      p = (*at)[0];
    }
    int magnitude = 1;
    if (read_bool(r, p[2])) magnitude = read_large(r, p), p = at[1][2];
    else p = at[1][1];
    *out = read_sign(r, magnitude);
  } while (out += PLACES, ++at < end && read_bool(r, p[0]));
  return true;
}

AVX2 static __attribute__((noinline)) void read_tokens(const header *h, bool_reader *partition, macroblock *m, context *above, context *left) {
  // The blocks in the order of their tokens, with their columns and rows in a context.
  static const struct {
    uint8_t place, column, row, kind;
  } blocks[] = {
      {Y2, 8, 8, Y2_BLOCK},
      {0, 0, 0}, {1, 1, 0}, {2, 2, 0}, {3, 3, 0}, {4, 0, 1}, {5, 1, 1}, {6, 2, 1}, {7, 3, 1},
      {8, 0, 2}, {9, 1, 2}, {10, 2, 2}, {11, 3, 2}, {12, 0, 3}, {13, 1, 3}, {14, 2, 3}, {15, 3, 3},
      {16, 4, 4, CHROMA}, {17, 5, 4, CHROMA}, {18, 4, 5, CHROMA}, {19, 5, 5, CHROMA},
      {20, 6, 6, CHROMA}, {21, 7, 6, CHROMA}, {22, 6, 7, CHROMA}, {23, 7, 7, CHROMA},
  };
  const uint8_t kinds[] = {m->by_block ? LUMA : LUMA_AFTER_Y2, Y2_BLOCK, CHROMA};
  bool_reader r = *partition;
  for (size_t i = m->by_block; i < sizeof blocks / sizeof *blocks; i++) {
    int kind = kinds[blocks[i].kind], first = kind == LUMA_AFTER_Y2;
    uint8_t *over = &above->has_tokens[blocks[i].column], *beside = &left->has_tokens[blocks[i].row];
    const token_probabilities *p = h->probabilities[kind];
    m->has_coefficients |= *over = *beside = read_block(&r, p + first, p + 16, *over + *beside, &m->coefficients[first][blocks[i].place]);
  }
  *partition = r;
}

static size_t stride_of(int full_width) { return (full_width + 15) / 16 * 16 + 2 * MARGIN; }

// Filtering a macroblock changes 3 pixels of the last, and upsampling reads one more: 8 in all, of luma.
static int macroblocks_for(int wanted, int full) {
  return ((wanted + 8 < full ? wanted + 8 : full) + 15) / 16;
}

size_t vp8_scratch_bytes(int full_width, int rows) {
  size_t columns = (full_width + 15) / 16;
  // U and V lie side by side, below the luma.
  return 32 + (columns + 1) * (sizeof(bottom_blocks) + sizeof(context)) + stride_of(full_width) * 24 * macroblocks_for(rows, 1 << 14);
}

AVX2 bool vp8_decode(vp8_request r) {
  header h;
  if (!read_header(&h, r.data, r.size)) return false;
  int columns = (r.full_width + 15) / 16;
  int wanted_columns = macroblocks_for(r.x + r.width, r.full_width), rows = macroblocks_for(r.y + r.height, r.full_height);
  bottom_blocks *bottoms = (bottom_blocks *)(r.scratch + -(uintptr_t)r.scratch % 32);
  planes picture = {.y = (uint8_t *)(bottoms + columns + 1) + MARGIN, .stride = stride_of(r.full_width)};
  picture.u = picture.y + 16 * rows * picture.stride - MARGIN / 2, picture.v = picture.u + picture.stride / 2;
  context *above = memset(picture.y + 24 * rows * picture.stride - MARGIN, 0, columns * sizeof *above);
  predictor p;
  vp8_init_predictor(&p, bottoms, columns);
  macroblock m = {0};

  for (int row = 0; row < rows; row++) {
    bool_reader *tokens = &h.tokens[row % h.partitions];
    context left = {0};
    for (int column = 0; column < columns; column++) {
      m.has_coefficients = false;
      if (read_modes(&h, &m, &above[column], &left)) {
        read_tokens(&h, tokens, &m, &above[column], &left);
      } else {
        size_t blocks = sizeof left.has_tokens - m.by_block;  // Y2's context passes over a macroblock that has none.
        memset(above[column].has_tokens, 0, blocks), memset(left.has_tokens, 0, blocks);
      }
      // A macroblock is predicted from the one above and to its right, so each row up needs one more.
      if (column >= wanted_columns + rows - 1 - row) continue;
      size_t chroma = 8 * (row * picture.stride + column);
      planes at = {picture.y + 2 * chroma, picture.u + chroma, picture.v + chroma, picture.stride};
      vp8_reconstruct(&p, &m, &bottoms[column], column, row, columns, &at);
      if (h.is_filtered && column < wanted_columns) vp8_filter(&m, column, row, &at);
    }
    memset(m.coefficients, 0, sizeof m.coefficients);
    if (overrun(&h.modes) || overrun(tokens)) return false;
  }
  vp8_to_rgb(&picture, &r);
  return true;
}

#else
#include "vp8.h"

size_t vp8_scratch_bytes(int full_width, int rows) { return 0; }
bool vp8_decode(vp8_request r) { return false; }
#endif
