#include "jpeg_huffman.h"

#include <jerror.h>
#include <string.h>

// The head of libjpeg's private struct jpeg_entropy_decoder.
typedef struct {
  void (*start_pass)(j_decompress_ptr);
  boolean (*decode_mcu)(j_decompress_ptr, JBLOCKROW *);
} entropy_methods;

#define UNLIKELY(x) __builtin_expect(!!(x), 0)

static const uint8_t zigzag[64] = {
    0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,  12, 19, 26, 33, 40, 48,
    41, 34, 27, 20, 13, 6,  7,  14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23,
    30, 37, 44, 51, 58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63};

// Leaves at least 56 bits.
IMAGE_INLINE void refill(image_bit_reader *r) {
  uint64_t word;
  memcpy(&word, r->next, 8);
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
  word = __builtin_bswap64(word);
#endif
  r->bits |= word >> r->count;
  r->next += (r->count ^ 63) >> 3;
  r->count |= 56;
}

IMAGE_INLINE void consume(image_bit_reader *r, unsigned n) { r->bits <<= n, r->count -= n; }
IMAGE_INLINE size_t lookahead(const image_bit_reader *r) { return r->bits >> (64 - IMAGE_LOOKUP_BITS); }

// Reads one symbol and its signed magnitude. Returns the symbol, or -1 for bits that are no code.
IMAGE_INLINE int read_symbol(image_bit_reader *r, const image_code *code, int *value) {
  unsigned entry = code->single[lookahead(r)], length = entry >> 8, symbol = entry & 255;
  refill(r);
  if (UNLIKELY(!entry)) {
    unsigned prefix = r->bits >> 48;
    if (prefix >= code->limit[16]) return -1;
    length = IMAGE_LOOKUP_BITS + 1;
    for (int i = IMAGE_LOOKUP_BITS + 1; i < 16; i++) length += prefix >= code->limit[i];
    symbol = code->symbols[(int)(prefix >> (16 - length)) + code->offset[length]];
  }
  unsigned size = symbol & 15;
  uint64_t rest = r->bits << length;
  int negative = ~((int64_t)rest >> 63);
  *value = (int)(rest >> 1 >> (63 - size)) - (negative & ((1 << size) - 1));
  consume(r, length + size);
  return symbol;
}

// Takes a pair unless it might reach the end of the block, where the next symbol belongs to another code.
IMAGE_INLINE bool take_pair(image_bit_reader *r, const image_symbol_pair *pair, size_t *k, JCOEF *block,
                            const bool keep) {
  size_t last = *k + pair->advance;
  if (UNLIKELY(last >= 63)) return false;
  unsigned length = pair->length;
  if (keep) {
    int mask = pair->mask, magnitude = (r->bits >> (-length & 63)) & mask;
    block[zigzag[*k + pair->first_advance]] = pair->first_value;
    block[zigzag[last]] = magnitude - (mask & ((magnitude - pair->half) >> 31));
  }
  consume(r, length);
  *k = last;
  return true;
}

// Passes over runs of symbols until one might reach the end of the block. Returns whether the block has ended.
IMAGE_INLINE bool skip_runs(image_bit_reader *r, const image_code *code, size_t *k) {
  // Two runs take at most 44 bits, so the next lookup never waits for the refill.
  const image_symbol_run *run;
  for (;;) {
    run = &code->runs[r->bits >> (64 - IMAGE_SKIP_BITS)];
    refill(r);
    if (UNLIKELY(*k + run->advance >= 63)) break;
    consume(r, run->length), *k += run->advance;
    run = &code->runs[r->bits >> (64 - IMAGE_SKIP_BITS)];
    if (UNLIKELY(*k + run->advance >= 63)) break;
    consume(r, run->length), *k += run->advance;
  }
  if (run->advance < IMAGE_ENDS_BLOCK || *k + run->advance >= IMAGE_ENDS_BLOCK + 63) return false;
  consume(r, run->length);
  return true;
}

// Reads a block's AC coefficients after the position k. Returns false if they are corrupt.
IMAGE_INLINE bool read_ac(image_bit_reader *r, const image_code *code, size_t k, JCOEF *block, const bool keep) {
  const bool has_pairs = code->has_pairs;
  if (!keep && code->has_runs && skip_runs(r, code, &k)) return true;
  while (k < 63) {
    if (has_pairs) {
      // Two pairs take at most 40 bits, so the next lookup never waits for the refill.
      const image_symbol_pair *pair;
      do {
        pair = &code->pairs[lookahead(r)];
        refill(r);
        if (!take_pair(r, pair, &k, block, keep)) break;
        pair = &code->pairs[lookahead(r)];
      } while (take_pair(r, pair, &k, block, keep));
      if (pair->advance == IMAGE_ENDS_BLOCK && k + pair->first_advance < 63) {
        if (keep) block[zigzag[k + pair->first_advance]] = pair->first_value;
        consume(r, pair->length);
        return true;
      }
    }
    int value, symbol = read_symbol(r, code, &value);
    if (UNLIKELY(symbol < 0)) return false;
    k += (symbol >> 4) + 1;
    if (symbol & 15) {
      if (UNLIKELY(k > 63)) return false;
      if (keep) block[zigzag[k]] = value;
    } else if (symbol != 0xf0) {
      return true;
    }
  }
  return true;
}

// Is read_ac for a block that shrinks to 2 by 2, which needs none after the position 4.
IMAGE_INLINE bool read_corner(image_bit_reader *r, const image_code *code, JCOEF *block) {
  size_t k = 0;
  while (code->has_pairs && k < 4) {
    const image_symbol_pair *pair = &code->pairs[lookahead(r)];
    refill(r);
    if (!take_pair(r, pair, &k, block, true)) break;
  }
  return k < 4 ? read_ac(r, code, k, block, true) : read_ac(r, code, k, NULL, false);
}

static bool interval_needed(const image_huffman *h, size_t per_row, size_t length) {
  size_t here = h->row * per_row + h->column;
  size_t row = h->row < h->first_row ? h->first_row : h->row + (h->column > h->last_column);
  return row * per_row + h->first_column < here + length;
}

// Moves input to the next marker, and copies what it passes to scan without the stuffed zeros.
static void unstuff(image_huffman *h) {
  const uint8_t *in = h->input, *end = h->input_end;
  uint8_t *out = h->scan;
  for (;;) {
    const uint8_t *mark = memchr(in, 0xff, end - in);
    if (!mark) mark = end;
    if (h->interval_needed) memcpy(out, in, mark - in), out += mark - in;
    for (in = mark; in < end && *in == 0xff;) in++;
    if (in == end || *in) break;
    *out++ = 0xff, in++;
  }
  h->input = in;
  h->scan_bytes = out - h->scan;
}

static void begin_interval(image_huffman *h, j_decompress_ptr cinfo) {
  if (h->intervals && (h->input == h->input_end || *h->input++ != JPEG_RST0 + (h->intervals - 1) % 8))
    ERREXIT(cinfo, JWRN_MUST_RESYNC);
  h->intervals++;
  h->left_in_interval = cinfo->restart_interval ? cinfo->restart_interval : UINT32_MAX;
  h->interval_needed = interval_needed(h, cinfo->MCUs_per_row, h->left_in_interval);
  unstuff(h);
  h->reader = (image_bit_reader){.next = h->scan};
  refill(&h->reader);
  memset(h->predictor, 0, sizeof h->predictor);
}

// blocks are zeros on entry, or NULL while rows are skipped.
IMAGE_INLINE boolean decode_mcu(j_decompress_ptr cinfo, JBLOCKROW *blocks) {
  image_huffman *h = cinfo->client_data;
  if (!h->left_in_interval) begin_interval(h, cinfo);
  h->left_in_interval--;
  if (h->row < h->first_row || h->column < h->first_column || h->column > h->last_column) blocks = NULL;
  if (++h->column == cinfo->MCUs_per_row) h->column = 0, h->row++;
  if (!h->interval_needed) return TRUE;

  image_bit_reader r = h->reader;
  bool valid = true;
  for (int i = 0; valid && i < cinfo->blocks_in_MCU; i++) {
    const image_block_plan *plan = &h->blocks[i];
    int difference;
    if (!(valid = read_symbol(&r, plan->dc, &difference) >= 0)) break;
    h->predictor[plan->component] += difference;
    if (blocks) blocks[i][0][0] = (JCOEF)h->predictor[plan->component];
    if (!blocks || plan->size == 1) valid = read_ac(&r, plan->ac, 0, NULL, false);
    else if (plan->size == 2) valid = read_corner(&r, plan->ac, blocks[i][0]);
    else valid = read_ac(&r, plan->ac, 0, blocks[i][0], true);
  }
  // What lies past the interval is stale, so one message serves both faults.
  if (!valid || (size_t)(r.next - h->scan) * 8 - r.count > h->scan_bytes * 8) ERREXIT(cinfo, JWRN_HUFF_BAD_CODE);
  h->reader = r;
  return TRUE;
}

static boolean decode_mcu_plain(j_decompress_ptr cinfo, JBLOCKROW *blocks) { return decode_mcu(cinfo, blocks); }
#ifdef IMAGE_X86
IMAGE_AVX2 static boolean decode_mcu_bmi2(j_decompress_ptr cinfo, JBLOCKROW *blocks) {
  return decode_mcu(cinfo, blocks);
}
#endif

void image_huffman_install(image_huffman *h, j_decompress_ptr cinfo, const image_jpeg_request *request,
                           unsigned x, unsigned width, unsigned y) {
  if (!request->scan || cinfo->arith_code || jpeg_has_multiple_scans(cinfo)) return;
  bool interleaved = cinfo->comps_in_scan > 1;
  unsigned block = DCTSIZE / request->shrink;
  unsigned mcu_width = block * (interleaved ? cinfo->max_h_samp_factor : 1);
  unsigned mcu_height = block * (interleaved ? cinfo->max_v_samp_factor : 1);
  *h = (image_huffman){
      .input = cinfo->src->next_input_byte,
      .input_end = request->data + request->size,
      .scan = request->scan,
      .first_row = (y ? y - 1 : 0) / mcu_height,  // upsampling blends in the row above
      .first_column = x / mcu_width,
      .last_column = (x + width - 1) / mcu_width,
  };
  unsigned prepared = 0;
  for (int i = 0; i < cinfo->blocks_in_MCU; i++) {
    const jpeg_component_info *c = cinfo->cur_comp_info[cinfo->MCU_membership[i]];
    image_code *dc = &request->state->dc[c->dc_tbl_no], *ac = &request->state->ac[c->ac_tbl_no];
    size_t bytes = h->input_end - h->input;
    image_code_prepare(dc, cinfo->dc_huff_tbl_ptrs[c->dc_tbl_no], false, bytes);
    if (!(prepared >> c->ac_tbl_no & 1)) image_code_prepare(ac, cinfo->ac_huff_tbl_ptrs[c->ac_tbl_no], true, bytes);
    prepared |= 1 << c->ac_tbl_no;
    h->blocks[i] = (image_block_plan){dc, ac, cinfo->MCU_membership[i], BLOCK_SIZE(c)};
  }
  cinfo->client_data = h;
  entropy_methods *methods = (entropy_methods *)cinfo->entropy;
  methods->decode_mcu = decode_mcu_plain;
#ifdef IMAGE_X86
  if (request->vectors) methods->decode_mcu = decode_mcu_bmi2;
#endif
}
