// Decides whether a file suits the decoder of jpeg_baseline.h, divides its memory, and turns rows of MCUs into pixels.
#include "jpeg_baseline.h"

#ifdef IMAGE_X86

enum {
  MOST_LAPS = 128,
  LARGEST_FILE = 1 << 28,  // Its bits are counted in 32.
  PLANE_MARGIN = 64,
};

// The samples of one component, in the region's columns. It holds two rows of MCUs, since upsampling looks across them.
typedef struct {
  jpeg_component_info info;
  int size;  // the side of a block once shrunk
  int first_block;  // in the MCU
  uint8_t *samples;
} plane;

typedef struct {
  baseline_blocks blocks;  // first, since take_row is given its address
  const image_jpeg_request *request;
  baseline_sampling sampling;  // of the planes, which shrinking brings to one size
  int components, mcu_width, mcu_height;
  plane planes[3];
  size_t stride;  // of the planes
  int next_y;
} decoder;

// Where each part of the scratch memory starts.
typedef struct {
  int laps;
  size_t lane_stride, plane_stride;
  size_t checkpoints, reaches, values, coefficients, planes, end;
} memory_plan;

IMAGE_INLINE size_t whole_lines(size_t bytes) { return (bytes + 63) / 64 * 64; }
IMAGE_INLINE int ceil_div(int a, int b) { return (a + b - 1) / b; }
IMAGE_INLINE int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }

static memory_plan plan_memory(size_t file_size, int width, int shrink) {
  // Enough for 3 bits a symbol. An odd number of cache lines keeps the lanes, and the rows, in different sets.
  size_t laps = file_size * 8 / 3 / BASELINE_LANES / BASELINE_LAP_TOKENS + 8;
  memory_plan m = {.laps = laps < MOST_LAPS ? laps : MOST_LAPS,
                   .plane_stride = whole_lines(width + 3 * PLANE_MARGIN) | 64};
  m.lane_stride = (m.laps + 1) * BASELINE_LAP_TOKENS | 64;
  size_t tokens = BASELINE_LANES * m.lane_stride + BASELINE_LAP_TOKENS;
  m.checkpoints = whole_lines(sizeof(baseline_codes));
  m.reaches =
      m.checkpoints + (m.laps * BASELINE_LAP_TOKENS / BASELINE_INTERVAL_TOKENS + 1) * sizeof(baseline_checkpoint);
  m.values = m.reaches + tokens;
  m.coefficients = m.values + tokens * sizeof(int16_t);
  m.planes = m.coefficients + ((size_t)width * shrink / 16 + 3) * BASELINE_MCU_BLOCKS * sizeof(JBLOCK);
  m.end = m.planes + 3 * 32 * m.plane_stride;
  return m;
}

size_t image_baseline_scratch_bytes(size_t file_size, int width, int shrink) {
  return plan_memory(file_size, width, shrink).end + 64;
}

// Returns false for a file that is not grey or YCbCr in one Huffman-coded scan, with one of the usual samplings.
static bool describe(decoder *d, j_decompress_ptr cinfo) {
  const image_jpeg_request *r = d->request;
  int across = cinfo->max_h_samp_factor, down = cinfo->max_v_samp_factor, size = DCTSIZE / r->shrink;
  bool grey = cinfo->jpeg_color_space == JCS_GRAYSCALE;
  if (cinfo->progressive_mode || cinfo->arith_code || cinfo->restart_interval || cinfo->data_precision != 8 ||
      cinfo->comps_in_scan != cinfo->num_components || cinfo->num_components != (grey ? 1 : 3) ||
      (!grey && cinfo->jpeg_color_space != JCS_YCbCr) || across > (grey ? 1 : 2) || down > across ||
      (across != down && r->shrink > 1) || r->full_width < 16 || r->channels != 3 || r->size > LARGEST_FILE)
    return false;
  d->sampling = grey                           ? BASELINE_GREY
                : across == 1 || r->shrink > 1 ? BASELINE_444
                : down == 1                    ? BASELINE_422
                                               : BASELINE_420;
  d->components = cinfo->num_components, d->mcu_width = across * size, d->mcu_height = down * size;
  for (int c = 0; c < d->components; c++) {
    plane *p = &d->planes[c];
    *p = (plane){cinfo->comp_info[c], c && r->shrink > 1 ? size * across : size, d->blocks.mcu_blocks};
    if (cinfo->cur_comp_info[c] != &cinfo->comp_info[c] || p->info.h_samp_factor != (c ? 1 : across) ||
        p->info.v_samp_factor != (c ? 1 : down) || (unsigned)p->info.quant_tbl_no >= NUM_QUANT_TBLS ||
        !(p->info.quant_table = cinfo->quant_tbl_ptrs[p->info.quant_tbl_no]))
      return false;
    for (int i = 0; i < (c ? 1 : across * down); i++) d->blocks.component[d->blocks.mcu_blocks++] = c;
  }
  return true;
}

static bool build_codes(baseline_scan *scan, baseline_codes *codes, const decoder *d, j_decompress_ptr cinfo) {
  baseline_code_spec specs[BASELINE_CODES];
  int count = 0;
  scan->codes = codes, scan->mcu_blocks = d->blocks.mcu_blocks;
  for (int i = 0; i < 2 * scan->mcu_blocks; i++) {
    const jpeg_component_info *c = &cinfo->comp_info[d->blocks.component[i / 2]];
    bool is_ac = i % 2;
    unsigned number = is_ac ? c->ac_tbl_no : c->dc_tbl_no;
    const JHUFF_TBL *table =
        number < NUM_HUFF_TBLS ? (is_ac ? cinfo->ac_huff_tbl_ptrs : cinfo->dc_huff_tbl_ptrs)[number] : NULL;
    int at = 0;
    while (at < count && specs[at].table != table) at++;
    if (!table || at == BASELINE_CODES) return false;
    if (at == count) specs[count++] = (baseline_code_spec){table, is_ac};
    (is_ac ? scan->ac : scan->dc)[i / 2] = at;
  }
  return image_baseline_build_codes(codes, specs, count);
}

// Upsampling blends in the pixels around the region. libjpeg reads two rows below it, and finds damage there.
static void choose_mcus(decoder *d, int rows) {
  const image_jpeg_request *r = d->request;
  baseline_blocks *b = &d->blocks;
  int beside = d->sampling >= BASELINE_422, above = d->sampling == BASELINE_420;
  b->mcus_across = ceil_div(r->full_width, d->mcu_width * r->shrink);
  b->first_column = clamp((r->x - beside) / d->mcu_width, 0, b->mcus_across - 1);
  b->last_column = clamp((r->x + r->width - 1 + beside) / d->mcu_width, 0, b->mcus_across - 1);
  b->first_row = clamp((r->y - above) / d->mcu_height, 0, rows - 1);
  b->last_row = clamp((r->y + r->height - 1 + 2 * above) / d->mcu_height, 0, rows - 1);
}

IMAGE_INLINE uint8_t *plane_row(const decoder *d, int c, int y) {
  const plane *p = &d->planes[c];
  return p->samples + (y & (2 * p->size * p->info.v_samp_factor - 1)) * d->stride;
}

// Is image_baseline_idct for blocks that shrink.
static bool shrink_blocks(plane *p, const int16_t *blocks, size_t step, int count, uint8_t *out, size_t out_step,
                          size_t stride) {
  if (p->size == 1) {
    for (int i = 0; i < count; i++) {
      int level = (blocks[i * step] * (int16_t)p->info.quant_table->quantval[0] + 4) >> 3;
      if (level < -2 * CENTERJSAMPLE || level > 2 * CENTERJSAMPLE) return false;  // The library's clamping wraps.
      out[i * out_step] = clamp(level + CENTERJSAMPLE, 0, MAXJSAMPLE);
    }
    return true;
  }
  image_idct *idct = image_idct_shrinking(p->size, true);
  JSAMPROW rows[4];
  for (int y = 0; y < p->size; y++) rows[y] = out + y * stride;
  for (int i = 0; i < count; i++) {
    JBLOCK block __attribute__((aligned(64)));
    image_baseline_unzigzag(blocks + i * step, block);
    idct(NULL, &p->info, block, rows, i * out_step);
  }
  return true;
}

static bool fill_plane(decoder *d, int c) {
  const baseline_blocks *b = &d->blocks;
  plane *p = &d->planes[c];
  int across = p->info.h_samp_factor, down = p->info.v_samp_factor, count = b->last_column - b->first_column + 1;
  size_t step = b->mcu_blocks * DCTSIZE2, out_step = across * p->size;
  for (int i = 0; i < across * down; i++) {
    const int16_t *blocks = b->coefficients + (p->first_block + i) * DCTSIZE2;
    uint8_t *out = plane_row(d, c, (b->row * down + i / across) * p->size) + i % across * p->size;
    if (!(p->size == DCTSIZE ? image_baseline_idct(blocks, step, count, p->info.quant_table, out, out_step, d->stride)
                             : shrink_blocks(p, blocks, step, count, out, out_step, d->stride)))
      return false;
  }
  // Upsampling repeats the samples at the image's edges.
  int end = ceil_div(d->request->full_width, 2) - b->first_column * DCTSIZE;
  for (int y = 0; c && d->sampling >= BASELINE_422 && y < DCTSIZE; y++) {
    uint8_t *row = plane_row(d, c, b->row * DCTSIZE + y);
    row[-1] = row[0];
    if (end <= count * DCTSIZE) row[end] = row[end - 1];
  }
  return true;
}

static baseline_chroma chroma_of(const decoder *d, int c, int x, int y) {
  if (d->sampling == BASELINE_GREY) return (baseline_chroma){0};
  if (d->sampling != BASELINE_420)
    return (baseline_chroma){plane_row(d, c, y) + (d->sampling == BASELINE_422 ? x / 2 : x)};
  int far = clamp(y / 2 + (y % 2 ? 1 : -1), 0, (d->request->full_height - 1) / 2);
  return (baseline_chroma){plane_row(d, c, y / 2) + x / 2, plane_row(d, c, far) + x / 2};
}

// Rows start at an even column where two pixels share their chroma.
IMAGE_INLINE int spare_columns(const decoder *d) { return d->sampling >= BASELINE_422 ? d->request->x % 2 : 0; }

static bool take_row(baseline_blocks *b) {
  decoder *d = (decoder *)b;
  const image_jpeg_request *r = d->request;
  for (int c = 0; c < d->components; c++)
    if (!fill_plane(d, c)) return false;
  // The last row of a 4:2:0 MCU waits for the chroma below it.
  int end = (b->row + 1) * d->mcu_height - (d->sampling == BASELINE_420 && b->row < b->last_row);
  int spare = spare_columns(d), x = r->x - spare - b->first_column * d->mcu_width;
  for (int y = d->next_y; y < end && y < r->y + r->height; y = ++d->next_y)
    image_baseline_colour(d->sampling, plane_row(d, 0, y) + x, chroma_of(d, 1, x, y), chroma_of(d, 2, x, y),
                          r->out + (y - r->y) * r->stride, r->width + spare);
  return true;
}

int image_baseline_decode(j_decompress_ptr cinfo, const image_jpeg_request *r) {
  uint8_t *scratch = r->baseline_scratch + -(uintptr_t)r->baseline_scratch % 64;
  decoder d = {.request = r, .next_y = r->y};
  baseline_scan scan = {.data = r->scan};
  if (!describe(&d, cinfo) || !build_codes(&scan, (baseline_codes *)scratch, &d, cinfo)) return -1;
  const uint8_t *data = cinfo->src->next_input_byte;
  // If the headers ran past the end, libjpeg is now reading a marker of its own making.
  if ((uintptr_t)data - (uintptr_t)r->data > r->size) return -1;
  scan.bits = 8 * image_baseline_unstuff(data, r->data + r->size - data, r->scan);

  memory_plan m = plan_memory(r->size, r->width, r->shrink);
  baseline_tokens tokens = {scratch + m.reaches, (int16_t *)(scratch + m.values)};
  baseline_lanes lanes = {m.laps, m.lane_stride, baseline_after(tokens, BASELINE_LAP_TOKENS),
                          (baseline_checkpoint *)(scratch + m.checkpoints)};
  d.stride = m.plane_stride;
  for (int c = 0; c < d.components; c++) d.planes[c].samples = scratch + m.planes + c * 32 * d.stride + PLANE_MARGIN;
  d.blocks.coefficients = (int16_t *)(scratch + m.coefficients), d.blocks.take_row = take_row;

  int rows = ceil_div(r->full_height, d.mcu_height * r->shrink);
  choose_mcus(&d, rows);
  image_baseline_read_scan(&scan, &lanes, &d.blocks, rows);
  return d.blocks.row > d.blocks.last_row ? spare_columns(&d) : -1;
}

#else
size_t image_baseline_scratch_bytes(size_t file_size, int width, int shrink) { return 0; }
int image_baseline_decode(j_decompress_ptr cinfo, const image_jpeg_request *r) { return -1; }
#endif
