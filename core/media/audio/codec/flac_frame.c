// Reads a frame's subframes as far as their residuals (RFC 9639, section 9.2).
#include "flac.h"

// Beyond the data, a reader sees zeros.
typedef struct {
  const uint8_t *data;
  size_t size, bit;
} reader;

enum { WINDOW = 56 };  // the whole bytes that a load of 8 is sure to bring, in bits

INLINE uint64_t load_at_bit(const uint8_t *data, size_t bit) {
  uint64_t word;
  memcpy(&word, data + bit / 8, 8);
  return __builtin_bswap64(word) << bit % 8;
}

INLINE uint64_t peek(const reader *r) {
  if (__builtin_expect(r->bit / 8 + 8 <= r->size, 1)) return load_at_bit(r->data, r->bit);
  uint64_t word = 0;
  for (size_t i = r->bit / 8; i < r->bit / 8 + 8; i++) word = word << 8 | (i < r->size ? r->data[i] : 0);
  return word << r->bit % 8;
}

INLINE bool overran(const reader *r) { return r->bit > 8 * r->size; }

INLINE uint32_t take(reader *r, int bits) {
  uint32_t value = peek(r) >> 1 >> (63 - bits);
  r->bit += bits;
  return value;
}

INLINE int32_t take_signed(reader *r, int bits) {
  int32_t value = bits == 0 ? 0 : (int64_t)peek(r) >> (64 - bits);
  r->bit += bits;
  return value;
}

// Counts zeros, and takes the one after them too.
INLINE uint32_t take_unary(reader *r) {
  size_t start = r->bit;
  uint64_t window;
  while ((window = peek(r)) == 0 && !overran(r)) r->bit += WINDOW;
  r->bit += __builtin_clzll(window | 1) + 1;
  return r->bit - start - 1;
}

// Residuals are stored with their sign in the lowest bit. They stay so until prediction, which undoes that in vectors.
INLINE uint32_t fold(int32_t value) { return (uint32_t)value << 1 ^ (uint32_t)(value >> 31); }

INLINE uint64_t leading_zeros(int kernels, uint64_t window) {
#ifdef __x86_64__
  if (kernels != AUDIO_PORTABLE) {
    uint64_t zeros;
    __asm__("lzcnt %1, %0" : "=r"(zeros) : "r"(window) : "cc");  // The builtin is undefined for 0, and a guard costs a cycle.
    return zeros;
  }
#endif
  return __builtin_clzll(window | 1);
}

// Reads Rice codes, a group from each load, for as long as the group fits in the window. It returns how many it read.
INLINE int take_rice_groups(int kernels, reader *r, int k, int group, uint32_t *out, int count) {
  size_t bit = r->bit, end = r->size < 16 ? 0 : 8 * (r->size - 16);
  const uint8_t *data = r->data;
  uint64_t window = peek(r);
  int done = 0;
  for (; done + group <= count && bit < end; done += group) {
    // What follows the window is loaded before it is known how much of that is wanted.
    uint64_t following = load_at_bit(data + WINDOW / 8, bit);
    int64_t left = WINDOW - group * (k + 1);
#pragma GCC unroll 8
    for (int i = 0; i < group; i++) {
      uint64_t zeros = leading_zeros(kernels, window), beyond = window << (k + 1);
      // The one that ends the zeros is taken with the low bits, and stands for 1 << k.
      out[done + i] = (window << (zeros & 63) >> (63 - k)) + ((zeros - 1) << k);
      left -= zeros;
      __asm__("" : "+r"(beyond), "+r"(left));  // Keeps the compiler from reordering these to wait longer for zeros.
      window = beyond << (zeros & 63);
    }
    if (__builtin_expect(left < 0, 0)) break;
    window |= following >> left, bit += WINDOW - left;
  }
  r->bit = bit;
  return done;
}

// A code has about k + 2 bits, so the groups are sized to leave a few over.
INLINE void take_rice(int kernels, reader *r, int k, uint32_t *out, int count) {
  for (int done = 0; done < count;) {
#define GROUPS_OF(n) take_rice_groups(kernels, r, k, n, out + done, count - done)
    done += k <= 3 ? GROUPS_OF(8) : k <= 10 ? GROUPS_OF(4) : GROUPS_OF(2);
    if (done < count) {
      uint32_t high = take_unary(r);
      out[done++] = high << k | take(r, k);
    }
  }
}

INLINE bool take_residuals(int kernels, reader *r, int order, int length, uint32_t *row) {
  int method = take(r, 2), partitions = 1 << take(r, 4), each = length / partitions, parameter_bits = 4 + method;
  if (method > 1 || each * partitions != length || each < order) return false;
  for (int at = order, end = each; end <= length && !overran(r); at = end, end += each) {
    int k = take(r, parameter_bits);
    if (k != (1 << parameter_bits) - 1) {
      take_rice(kernels, r, k, row + at, end - at);
      continue;
    }
    for (int bits = take(r, 5); at < end; at++) row[at] = fold(take_signed(r, bits));
  }
  return true;
}

static const int32_t fixed_predictors[5][4] = {{0}, {1}, {2, -1}, {3, -3, 1}, {4, -6, 4, -1}};

enum { CONSTANT = 0, VERBATIM = 1, FIXED = 8, LINEAR = 32 };

// The samples that are stored as they are become residuals of no prediction.
INLINE int take_subframe(int kernels, reader *r, int bits, int length, flac_predictor *p, uint32_t *row) {
  uint32_t type = take(r, 7), wasted = take(r, 1) ? take_unary(r) + 1 : 0;
  if (wasted >= (uint32_t)bits) return FLAC_MALFORMED;
  *p = (flac_predictor){.wasted = wasted, .bits = bits - wasted};
  if (p->bits > 32) return FLAC_TOO_DEEP;
  if (type == CONSTANT || type == VERBATIM) {
    for (int i = 0; i < length; i++) row[i] = i == 0 || type == VERBATIM ? fold(take_signed(r, p->bits)) : row[0];
    return FLAC_OK;
  }
  bool fixed = type >= FIXED && type <= FIXED + 4;
  p->order = fixed ? type - FIXED : type - LINEAR + 1;
  if ((!fixed && type / LINEAR != 1) || p->order > length) return FLAC_MALFORMED;
  for (int i = 0; i < p->order; i++) row[i] = fold(take_signed(r, p->bits));
  if (fixed) {
    memcpy(p->coefficients, fixed_predictors[p->order], sizeof *fixed_predictors);
  } else {
    int precision = take(r, 4) + 1;
    if ((p->shift = take_signed(r, 5)) < 0 || precision == 16) return FLAC_MALFORMED;
    for (int i = 0; i < p->order; i++) p->coefficients[i] = take_signed(r, precision);
  }
  return take_residuals(kernels, r, p->order, length, row) ? FLAC_OK : FLAC_MALFORMED;
}

INLINE int flac_read_frame(int kernels, flac_batch *b, int32_t *rows, flac_frame frame, const uint8_t *data, size_t size,
                           const crc_tables *crc) {
  reader r = {data, size, 8 * frame.body};
  for (int c = 0; c < b->channels; c++) {
    bool side = frame.assignment >= FLAC_LEFT_SIDE && c == (frame.assignment != FLAC_SIDE_RIGHT);
    int lane = b->lanes + c;
    int status = take_subframe(kernels, &r, b->bits + side, frame.length, &b->predictors[lane], (uint32_t *)rows + lane * b->stride);
    if (overran(&r)) return FLAC_TRUNCATED;
    if (status != FLAC_OK) return status;
    b->frames[lane] = frame;
  }
  if ((b->end = (r.bit + 7) / 8 + 2) > size) return FLAC_TRUNCATED;
  if (audio_crc(kernels, crc, 0, data + frame.start, b->end - frame.start) != 0) return FLAC_BAD_CHECKSUM;
  b->lanes += b->channels;
  return FLAC_OK;
}

NARROW_KERNEL(int, flac_read_frame,
              (flac_batch * b, int32_t *rows, flac_frame frame, const uint8_t *data, size_t size, const crc_tables *crc),
              (b, rows, frame, data, size, crc))
