// Reads each macroblock's modes and coefficients, and hands it on.
#include "vp8.h"

#ifdef __x86_64__
#include "header.h"
#include "tables.h"

enum { MARGIN = 32 };                            // on each side of a row of luma
enum { LUMA_AFTER_Y2, Y2_BLOCK, CHROMA, LUMA };  // the kinds of block

// What a macroblock's edge tells the one beyond it.
typedef struct {
  uint8_t modes[4];
  uint8_t has_tokens[4 + 2 + 2 + 1];  // luma, U, V and Y2
} context;

INLINE int read_block_mode(bool_reader *r, const uint8_t *p) {
  if (!read_bool(r, p[0])) return DC;
  if (!read_bool(r, p[1])) return TRUE_MOTION;
  if (!read_bool(r, p[2])) return VERTICAL;
  if (!read_bool(r, p[3])) return read_bool(r, p[4]) ? DOWN_RIGHT + read_digit(r, p[5]) : HORIZONTAL;
  if (!read_bool(r, p[6])) return DOWN_LEFT;
  return read_bool(r, p[7]) ? HORIZONTAL_DOWN + read_digit(r, p[8]) : VERTICAL_LEFT;
}

// Returns whether the macroblock has tokens.
// This and read_tokens are kept apart from their caller, so that the reader stays in registers.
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

AVX2 static __attribute__((noinline)) void read_tokens(const header *h, bool_reader *partition, macroblock *m,
                                                       context *above, context *left) {
  // The blocks in the order of their tokens, with their columns and rows in a context. Luma's kind depends on the modes.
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
  if (!vp8_read_header(&h, r.data, r.size)) return false;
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
size_t vp8_scratch_bytes(int full_width, int rows) { return 0; }
bool vp8_decode(vp8_request r) { return false; }
#endif
