// The fused pass, and the scalar loops that define its result.
#include <string.h>

#include "native.h"

IMAGE_INLINE uint8_t to_byte(int32_t sum, int shift) {
  sum = (sum + (1 << (shift - 1))) >> shift;
  return sum < 0 ? 0 : sum > 255 ? 255 : sum;
}

// Resamples n of the channels, which share each load of the weights.
IMAGE_INLINE void across_scalar(image_axis x, const uint8_t *in, uint8_t *restrict out, int width,
                                size_t channels, const int n) {
  for (int i = 0; i < width; i++, out += channels) {
    const int16_t *w = image_weights(&x, i);
    const uint8_t *pixel = in + x.start[i] * channels;
    int32_t sums[3] = {0};
    for (int t = 0; t < x.taps; t += 2, w += 16, pixel += 2 * channels) {
      for (int c = 0; c < n; c++) sums[c] += w[0] * pixel[c] + w[1] * pixel[channels + c];
      __asm__("" : "+r"(pixel));  // vectorising a loop of two or three turns only slows it
    }
    for (int c = 0; c < n; c++) out[c] = to_byte(sums[c], x.shift);
  }
}

// Writes source row y, resampled across, to a scratch row.
static void across(const image_pass *p, int y, uint8_t *out) {
  const uint8_t *in = p->src + y * p->src_stride;
  size_t bytes = (size_t)p->src_width * p->channels;
  if (!p->x.taps) {
    memcpy(out, in, bytes);
    return;
  }
  // Taps of weight zero reach past the row, which at the end of the caller's memory must not happen.
  if (y * p->src_stride + bytes + (size_t)p->x.taps * p->channels + IMAGE_SLACK > p->src_bytes)
    in = memcpy(p->work + (p->y.taps + 1) * p->row_bytes, in, bytes);
#ifdef IMAGE_TWIN
  if (p->vectors && p->channels <= 4) {
    IMAGE_TWIN(image_across)(&p->x, in, out, p->width, p->channels);
    return;
  }
#endif
  if (p->channels == 3) across_scalar(p->x, in, out, p->width, 3, 3);
  else for (int c = 0; c < p->channels; c++) across_scalar(p->x, in + c, out + c, p->width, p->channels, 1);
}

// Source row r is in slot r % taps of the ring. A slot that holds no row has weight zero.
static void down(const image_pass *p, int y, uint8_t *restrict out) {
#ifdef IMAGE_TWIN
  if (p->vectors) {
    IMAGE_TWIN(image_down)(p, y, out);
    return;
  }
#endif
  enum { RUN = 32 };  // short enough for registers, so that compilers vectorise it
  const int16_t *w = image_weights(&p->y, y);
  int taps = p->y.taps, shift = p->y.shift, first = p->y.start[y] % taps;
  for (size_t i = 0; i < (size_t)p->width * p->channels; i += RUN) {
    int32_t sums[RUN] = {0};
    for (int t = 0, slot = first; t < taps; t++, slot = slot + 1 == taps ? 0 : slot + 1) {
      const uint8_t *row = p->work + slot * p->row_bytes + i;
      int16_t weight = w[(t & ~1) * 8 + (t & 1)];
      for (int j = 0; j < RUN; j++) sums[j] += weight * row[j];
    }
    for (int j = 0; j < RUN; j++) out[i + j] = to_byte(sums[j], shift);
  }
}

IMAGE_INLINE void store(uint8_t *out, size_t i, uint32_t value, size_t size) {
  uint16_t narrow = value;
  if (size == 4) memcpy(out + i * 4, &value, 4);
  else memcpy(out + i * 2, &narrow, 2);
}

void image_convert_row(const image_pass *p, int y, const uint8_t *row) {
  const image_format *f = &p->format;
  size_t width = p->width, channels = p->channels, size = f->dtype == IMAGE_FLOAT32 ? 4 : 2;
  size_t table_step = f->tables > 1 ? 256 : 0;
  if (f->dtype == IMAGE_UINT8) {
    memcpy(p->dst + y * p->dst_stride, row, width * channels);
  } else if (f->planar && channels > 1) {
    for (size_t c = 0; c < channels; c++) {
      uint8_t *out = p->dst + (c * p->height + y) * width * size;
      size_t i = 0;
#ifdef IMAGE_TWIN
      bool stream = width * p->height * channels * size >= IMAGE_STREAM_BYTES;
      if (p->vectors && channels <= 4) i = IMAGE_TWIN(image_plane)(f, row, out, width, channels, c, stream);
#endif
      const uint32_t *table = f->table + c * table_step;
      for (; i < width; i++) store(out, i, table[row[i * channels + c]], size);
    }
  } else {
    uint8_t *out = p->dst + y * p->dst_stride;
    size_t i = 0;
#ifdef IMAGE_TWIN
    if (p->vectors && channels <= 4) i = IMAGE_TWIN(image_interleaved)(f, row, out, width * channels);
#endif
    for (size_t c = i % channels; i < width * channels; i++, c = c + 1 == channels ? 0 : c + 1)
      store(out, i, f->table[c * table_step + row[i]], size);
  }
}

void image_run_pass(image_pass pass) {
  const image_pass *p = &pass;
#ifdef IMAGE_X86
  if (p->planar_work && image_run_pass_avx512(p)) return;
#endif
  int taps = p->y.taps, next = 0;
  uint8_t *line = p->work + taps * p->row_bytes;
  for (int y = 0; y < p->height; y++) {
    const uint8_t *row = line;
    if (taps) {
      int start = p->y.start[y];
      if (next < start) next = start;
      for (; next < start + taps && next < p->src_height; next++)
        across(p, next, p->work + next % taps * p->row_bytes);
      down(p, y, line);
    } else if (p->x.taps) {
      across(p, y, line);
    } else {
      row = p->src + y * p->src_stride;
    }
    image_convert_row(p, p->upside_down ? p->height - 1 - y : y, row);
  }
#ifdef IMAGE_X86
  if (p->vectors) image_fence_avx2();
#endif
}
