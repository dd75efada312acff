// A frame's header, and its blocks.
#include "format.h"

enum { RAW_BLOCK, RLE_BLOCK, COMPRESSED_BLOCK };
enum { SINGLE_SEGMENT = 0x20, RESERVED_CHECKSUM_OR_DICTIONARY = 0x0f, MOST_WINDOW_LOG = 30 };

static const uint32_t magic = 0xfd2fb528;

typedef struct {
  bool sized;
  uint64_t size, largest_block;
} header;

static bool read_header(unzstd_input *in, header *h) {
  uint64_t word, flags, window = 0;
  if (!take(in, 4, &word) || word != magic || !take(in, 1, &flags) || flags & RESERVED_CHECKSUM_OR_DICTIONARY) return false;
  if (!(flags & SINGLE_SEGMENT)) {
    if (!take(in, 1, &word) || 10 + word / 8 > MOST_WINDOW_LOG) return false;
    window = (8 + word % 8) << (7 + word / 8);
  }
  size_t size_bytes = flags >> 6 ? 1 << (flags >> 6) : flags & SINGLE_SEGMENT ? 1 : 0;
  if (!take(in, size_bytes, &h->size)) return false;
  h->sized = size_bytes > 0;
  if (size_bytes == 2) h->size += 256;
  if (flags & SINGLE_SEGMENT) window = h->size;
  h->largest_block = window < UNZSTD_BLOCK ? window : UNZSTD_BLOCK;
  return true;
}

static bool decode_block(unzstd_decoder *d, unzstd_input in, unzstd_output *out) {
  ptrdiff_t literals = unzstd_literals(d, &in);
  ptrdiff_t sequences = literals < 0 ? -1 : unzstd_tables(d, &in);
  return sequences >= 0 && unzstd_sequences(d, sequences, literals, in, out);
}

ptrdiff_t unzstd_frame(unzstd_decoder *d, uint8_t *dst, size_t room, const uint8_t *src, size_t size) {
  unzstd_input in = {src, src + size};
  unzstd_output out = {dst, dst, dst + room};
  header h;
  if (!read_header(&in, &h)) return -1;
  d->logs[LITERAL_LENGTHS] = d->logs[OFFSETS] = d->logs[MATCH_LENGTHS] = -1;
  d->has_huffman = false;
  memcpy(d->recent_offsets, (uint32_t[]){1, 4, 8, 0}, sizeof d->recent_offsets);

  for (uint64_t word = 0; !(word & 1);) {
    if (!take(&in, 3, &word)) return -1;
    size_t kind = word >> 1 & 3, length = word >> 3, stored = kind == RLE_BLOCK ? 1 : length;
    uint8_t *first = out.at;
    if (length > h.largest_block || stored > (size_t)(in.end - in.at)) return -1;
    if (kind == COMPRESSED_BLOCK) {
      if (!decode_block(d, (unzstd_input){in.at, in.at + stored}, &out) || (size_t)(out.at - first) > h.largest_block) return -1;
    } else if (kind > COMPRESSED_BLOCK || length > (size_t)(out.end - out.at)) {
      return -1;
    } else {
      out.at = (uint8_t *)(kind == RAW_BLOCK ? memcpy(first, in.at, length) : memset(first, *in.at, length)) + length;
    }
    in.at += stored;
  }
  return in.at == in.end && (!h.sized || h.size == (size_t)(out.at - dst)) ? out.at - dst : -1;
}
