// Decodes a region of a JPEG with libjpeg-turbo.
#include <setjmp.h>
#include <string.h>

#include "jpeg_baseline.h"
#include "jpeg_huffman.h"
// jerror.h needs jpeglib.h first.
#include <jerror.h>

typedef struct {
  struct jpeg_error_mgr manager;
  jmp_buf escape;
  char *message;
  const image_jpeg_request *request;
} error_trap;

_Static_assert(sizeof((image_jpeg_state *)0)->message >= JMSG_LENGTH_MAX, "libjpeg's messages must fit");

static void fail(j_common_ptr cinfo, const char *message) {
  error_trap *trap = (error_trap *)cinfo->err;
  if (message) snprintf(trap->message, JMSG_LENGTH_MAX, "%s", message);
  else trap->manager.format_message(cinfo, trap->message);
  longjmp(trap->escape, 1);
}

static void on_error(j_common_ptr cinfo) {
  int code = cinfo->err->msg_code;
  if (code == JWRN_HUFF_BAD_CODE || code == JWRN_HIT_MARKER) fail(cinfo, "its compressed data is damaged or incomplete");
  fail(cinfo, code == JWRN_MUST_RESYNC ? "a restart marker is missing" : NULL);
}

// After most warnings libjpeg carries on with made-up pixels. The few that leave the image whole are let pass.
static void on_message(j_common_ptr cinfo, int level) {
  const image_jpeg_request *r = ((error_trap *)cinfo->err)->request;
  int code = cinfo->err->msg_code;
  bool harmless = code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
  // At the end of the data libjpeg supplies the marker, and warns again if it then lacks bits.
  if (code == JWRN_JPEG_EOF) harmless = r->unterminated;
  // More bytes to spare than a marker has suggest that something else took the place of a lost end, and was decoded.
  int spare = cinfo->err->msg_parm.i[0], before = cinfo->err->msg_parm.i[1];
  if (code == JWRN_EXTRANEOUS_DATA) harmless = !r->check_end || before != JPEG_EOI || spare <= 2;
  if (level < 0 && !harmless) on_error(cinfo);
}

// Turns a row of RGB or CMYK into the channels wanted, in place. CMYK is stored inverted, as Adobe writes it.
static void convert_row(uint8_t *row, size_t width, bool cmyk, int channels) {
  const uint8_t *in = row;
  for (size_t i = 0; i < width; i++, in += cmyk ? 4 : 3, row += channels) {
    int rgb[3] = {in[0], in[1], in[2]};
    for (int c = 0; cmyk && c < 3; c++) rgb[c] = in[3] - ((255 - rgb[c]) * in[3] + 127) / 255;
    if (channels == 1) row[0] = image_luma(rgb[0], rgb[1], rgb[2]);
    else row[0] = rgb[0], row[1] = rgb[1], row[2] = rgb[2];
    if (channels == 4) row[3] = 255;
  }
}

// A file of several scans is decoded to coefficients whole. libjpeg would take them from malloc, where they are
// not counted and linger in each thread's heap, so these two methods of its memory manager use the request's.
typedef struct {
  uint8_t *next, *end;
} coefficient_room;

_Static_assert(sizeof(JBLOCK) == IMAGE_BLOCK_BYTES, "a block is 64 values of 16 bits");

static jvirt_barray_ptr request_blocks(j_common_ptr cinfo, int pool, boolean zeroed, JDIMENSION columns,
                                       JDIMENSION rows, JDIMENSION rows_at_once) {
  coefficient_room *room = cinfo->client_data;
  size_t size = (size_t)columns * rows * sizeof(JBLOCK);
  if (size > (size_t)(room->end - room->next)) fail(cinfo, "its headers disagree about its size");
  JBLOCKARRAY array = cinfo->mem->alloc_small(cinfo, pool, rows * sizeof(JBLOCKROW));
  for (size_t y = 0; y < rows; y++) array[y] = (JBLOCKROW)room->next + y * columns;
  memset(room->next, 0, size);
  room->next += size;
  return (jvirt_barray_ptr)array;
}

static JBLOCKARRAY access_blocks(j_common_ptr cinfo, jvirt_barray_ptr array, JDIMENSION first, JDIMENSION rows,
                                 boolean writable) {
  return (JBLOCKARRAY)array + first;
}

// A progressive file may be cut between scans. An arithmetic decoder pads its input with zeros, and cannot tell.
static void check_end(j_decompress_ptr cinfo) {
  bool whole = !cinfo->arith_code;
  for (int c = 0; cinfo->progressive_mode && c < cinfo->num_components; c++)
    for (int k = 0; k < DCTSIZE2; k++) whole &= cinfo->coef_bits[c][k] == 0;
  if (!whole) fail((j_common_ptr)cinfo, "it may lack data");
  jpeg_finish_decompress(cinfo);
}

static int decode(j_decompress_ptr cinfo, const image_jpeg_request *r) {
  j_common_ptr common = (j_common_ptr)cinfo;
  jpeg_create_decompress(cinfo);
  coefficient_room room;
  if (r->coefficients) {
    // The vector IDCT loads blocks aligned.
    room = (coefficient_room){r->coefficients + -(uintptr_t)r->coefficients % 32, r->coefficients + r->coefficient_bytes};
    cinfo->client_data = &room;
    cinfo->mem->request_virt_barray = request_blocks, cinfo->mem->access_virt_barray = access_blocks;
  }
  jpeg_mem_src(cinfo, r->data, r->size);
  jpeg_read_header(cinfo, TRUE);
  if ((int)cinfo->image_width != r->full_width || (int)cinfo->image_height != r->full_height)
    fail(common, "its headers disagree about its size");
  int column = r->baseline_scratch ? image_baseline_decode(cinfo, r) : -1;
  if ((r->state->was_baseline = column >= 0)) return column;

  bool cmyk = cinfo->num_components == 4, grey = cinfo->num_components == 1;
  cinfo->out_color_space = cmyk ? JCS_CMYK : r->channels == 4 ? JCS_EXT_RGBA
                         : grey && r->channels == 1 ? JCS_GRAYSCALE : JCS_EXT_RGB;
  cinfo->scale_num = 1, cinfo->scale_denom = r->shrink;
  cinfo->do_block_smoothing = FALSE;  // it would make pixels depend on where the crop starts
  jpeg_start_decompress(cinfo);
  for (int c = 0; c < cinfo->num_components; c++)
    if (!cinfo->comp_info[c].quant_table) fail(common, "a colour component has no data");

  // Upsampling treats the edge of the region as the edge of the image, and a very narrow region in another
  // way altogether. A margin keeps the crop's pixels equal to the whole image's.
  int margin = r->width < 8 ? 8 : cinfo->max_h_samp_factor > 1 ? 2 : 0;
  JDIMENSION x = r->x > margin ? r->x - margin : 0, end = r->x + r->width + margin;
  JDIMENSION width = (end < cinfo->output_width ? end : cinfo->output_width) - x;
  jpeg_crop_scanline(cinfo, &x, &width);
  if ((size_t)width * cinfo->output_components > r->stride) fail(common, "its sampling factors are not supported");
  // libjpeg-turbo 2.1 forgets scaling when it crops a component, and then upsamples only part of a 4:1:0 row.
  for (int c = 0; r->shrink > 1 && c < cinfo->num_components; c++) {
    jpeg_component_info *component = &cinfo->comp_info[c];
    unsigned unit = cinfo->max_h_samp_factor * DCTSIZE / r->shrink;
    component->downsampled_width = (width * component->h_samp_factor * BLOCK_SIZE(component) + unit - 1) / unit;
  }

  if (r->own_idct) image_idct_install(cinfo, r->vectors);
  image_huffman huffman;
  image_huffman_install(&huffman, cinfo, r, x, width, r->y);
  if (r->y) jpeg_skip_scanlines(cinfo, r->y);
  for (int y = 0; y < r->height;) {
    enum { BAND = 16 };
    JSAMPROW rows[BAND];
    int wanted = r->height - y < BAND ? r->height - y : BAND;
    for (int i = 0; i < wanted; i++) rows[i] = r->out + (y + i) * r->stride;
    int got = jpeg_read_scanlines(cinfo, rows, wanted);
    if (!got) fail(common, "it has too few rows");
    if (cmyk || cinfo->output_components != r->channels)
      for (int i = 0; i < got; i++) convert_row(rows[i], width, cmyk, r->channels);
    y += got;
  }
  if (r->check_end) check_end(cinfo);
  return r->x - x;
}

// Each image gets a new decompressor. A reused one keeps its quantisation and Huffman tables, so a file that
// lacks its own would be decoded with those of whichever image came before.
int image_decode_jpeg(image_jpeg_request request) {
  error_trap trap = {.message = request.state->message, .request = &request};
  struct jpeg_decompress_struct cinfo = {.err = jpeg_std_error(&trap.manager)};
  trap.manager.error_exit = on_error;
  trap.manager.emit_message = on_message;
  volatile int column = -1;
  image_hide_environment(true);
  if (!setjmp(trap.escape)) column = decode(&cinfo, &request);
  jpeg_destroy_decompress(&cinfo);
  image_hide_environment(false);
  return column;
}
