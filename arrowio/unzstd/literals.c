// The section of literals that starts a block.
#include "format.h"
#include "library.h"

enum { RAW, RLE, NEW_TABLE, LAST_TABLE };
enum { LEAST_FOR_FOUR_STREAMS = 6 };

static ptrdiff_t uncoded(unzstd_decoder *d, unzstd_input *in, int kind, int form) {
  uint64_t word;
  if (!take(in, form == 1 ? 2 : form == 3 ? 3 : 1, &word)) return -1;
  size_t count = word >> (form & 1 ? 4 : 3), stored = kind == RAW ? count : 1;
  if (count > UNZSTD_BLOCK || stored > (size_t)(in->end - in->at)) return -1;
  if (kind == RAW) memcpy(d->literals, in->at, count);
  else memset(d->literals, *in->at, count);
  in->at += stored;
  return count;
}

ptrdiff_t unzstd_literals(unzstd_decoder *d, unzstd_input *in) {
  if (in->at == in->end) return -1;
  int kind = *in->at & 3, form = *in->at >> 2 & 3;
  if (kind <= RLE) return uncoded(d, in, kind, form);

  uint64_t word;
  int size_bits = form < 2 ? 10 : 6 + 4 * form;
  if (!take(in, (4 + 2 * size_bits) / 8, &word)) return -1;
  size_t count = word >> 4 & ((1 << size_bits) - 1), stored = word >> (4 + size_bits), result;
  bool four = form > 0;
  if (count > UNZSTD_BLOCK || count < (four ? LEAST_FOR_FOUR_STREAMS : 1) || stored > (size_t)(in->end - in->at) || stored < 2) return -1;
  if (kind == NEW_TABLE) {
    uint32_t workspace[WORKSPACE_WORDS];
    d->huffman[0] = UNZSTD_HUFFMAN_LOG * 0x1000001;  // How the library learns a table's capacity.
    d->has_huffman = true;
    result = (four ? HUF_decompress4X_hufOnly_wksp : HUF_decompress1X1_DCtx_wksp)(d->huffman, d->literals, count, in->at, stored,
                                                                                 workspace, sizeof workspace, WITH_BMI2);
  } else if (d->has_huffman) {
    result = (four ? HUF_decompress4X_usingDTable : HUF_decompress1X_usingDTable)(d->literals, count, in->at, stored, d->huffman, WITH_BMI2);
  } else {
    return -1;
  }
  in->at += stored;
  return result == count ? (ptrdiff_t)count : -1;
}
