// The affine warp. Each row is cut into the fill at its ends, the pixels whose filters reach over the source's edge,
// and the rest, whose loop needs no checks.
#include "warp.h"

#include <string.h>

// Far beyond any image, and small enough that a few such lengths add up within 64 bits.
static const double FAR = 1 << 28;

static int64_t to_fixed(double v) {
  v = v < FAR ? (v > -FAR ? v : -FAR) : FAR;  // NaN too becomes FAR
  return (int64_t)(v * PIXEL + (v < 0 ? -0.5 : 0.5));
}

static void advance(run *r, int pixels, int channels) {
  r->out += (size_t)pixels * channels, r->count -= pixels;
  r->x += pixels * r->step_x, r->y += pixels * r->step_y;
}

// Narrows [from, to) to about those i for which start + i * step lies from 0 to size, and errs on the wide side.
static void narrow(double *from, double *to, double start, double step, int size) {
  if (step == 0) {
    if (!(start > -1 && start < size + 1)) *to = 0;
    return;
  }
  double enters = ((step > 0 ? -1e-6 : size + 1e-6) - start) / step;
  double leaves = ((step > 0 ? size + 1e-6 : -1e-6) - start) / step + 1;
  if (!(enters <= leaves)) *to = 0;
  if (enters > *from) *from = enters;
  if (leaves < *to) *to = leaves;
}

INLINE bool within(const imgproc_image *src, const run *r, int i, int64_t margin) {
  int64_t x = r->x + i * r->step_x, y = r->y + i * r->step_y;
  return x >= margin && x < src->width * PIXEL - margin && y >= margin && y < src->height * PIXEL - margin;
}

// The part of a run that lies at least margin inside the source.
static run inside(const imgproc_image *src, run r, int64_t margin) {
  while (r.count > 0 && !within(src, &r, 0, margin)) advance(&r, 1, src->channels);
  while (r.count > 0 && !within(src, &r, r.count - 1, margin)) r.count--;
  return r;
}

// The part of the result's row y that comes from the source.
static run covered(const imgproc_warp_job *job, int y) {
  const double *m = job->inverse;
  double x0 = m[0] * 0.5 + m[1] * (y + 0.5) + m[2], y0 = m[3] * 0.5 + m[4] * (y + 0.5) + m[5];
  double from = 0, to = job->dst.width;
  narrow(&from, &to, x0, m[0], job->src.width);
  narrow(&from, &to, y0, m[3], job->src.height);
  run r = {.out = row_of(&job->dst, y)};
  if (from >= to) return r;
  int first = from;
  r.out += (size_t)first * job->src.channels, r.count = (int)to - first;
  r.x = to_fixed(x0 + first * m[0]), r.step_x = to_fixed(m[0]);
  r.y = to_fixed(y0 + first * m[3]), r.step_y = to_fixed(m[3]);
  return inside(&job->src, r, 0);
}

static void pick(const imgproc_warp_job *job, run r) {
  const imgproc_image *src = &job->src;
  size_t n = src->channels;
  if (r.step_x == PIXEL && r.step_y == 0) {
    memcpy(r.out, row_of(src, whole(r.y)) + whole(r.x) * n, r.count * n);
    return;
  }
#ifdef IMGPROC_X86
  if (job->vectors && n <= 4 && src->stride * src->height <= INT32_MAX) advance(&r, imgproc_pick_avx2(src, r), n);
#endif
  for (; r.count > 0; advance(&r, 1, n)) {
    const uint8_t *pixel = row_of(src, whole(r.y)) + whole(r.x) * n;
    if (n <= 4) memcpy(r.out, pixel, 4);
    else memcpy(r.out, pixel, n);
  }
}

INLINE void interpolate_with(const imgproc_warp_job *job, run r, const int taps) {
  const imgproc_image *src = &job->src;
  size_t n = src->channels;
  for (; r.count > 0; advance(&r, 1, n)) {
    int64_t x = r.x - reach(taps), y = r.y - reach(taps);
    const int16_t *across = job->weights + phase(x) * taps, *down = job->weights + phase(y) * taps;
    const uint8_t *rows[4];
    size_t columns[4];
    for (int t = 0; t < taps; t++) {
      rows[t] = row_of(src, clamp(whole(y) + t, 0, src->height - 1));
      columns[t] = clamp(whole(x) + t, 0, src->width - 1) * n;
    }
    for (size_t c = 0; c < n; c++) {
      int32_t sum = 1 << (DOWN_SHIFT - 1);
      for (int j = 0; j < taps; j++) {
        int32_t line = 0;
        for (int i = 0; i < taps; i++) line += across[i] * rows[j][columns[i] + c];
        sum += down[j] * (line >> ACROSS_SHIFT);
      }
      r.out[c] = clamp(sum >> DOWN_SHIFT, 0, 255);
    }
  }
}

static void interpolate_scalar(const imgproc_warp_job *job, run r) {
  if (job->taps == 2) interpolate_with(job, r, 2);
  else interpolate_with(job, r, 4);
}

static void interpolate(const imgproc_warp_job *job, run r) {
#ifdef TWIN
  int n = job->src.channels;
  if (job->vectors && n <= 4) {
    run inner = inside(&job->src, r, reach(job->taps)), before = r;
    before.count = (inner.out - r.out) / n;
    interpolate_scalar(job, before);
    advance(&r, before.count + TWIN(imgproc_interpolate)(job, inner), n);
  }
#endif
  interpolate_scalar(job, r);
}

// Everything is written from left to right and downwards, so what a kernel writes past its run is then written over.
void imgproc_warp(imgproc_warp_job job) {
  for (int y = 0; y < job.dst.height; y++) {
    uint8_t *row = row_of(&job.dst, y);
    run r = covered(&job, y);
    size_t from = r.out - row, to = from + (size_t)r.count * job.dst.channels;
    memcpy(row, job.fill, from);
    if (r.count > 0) (job.taps == 1 ? pick : interpolate)(&job, r);
    memcpy(row + to, job.fill, row_bytes(&job.dst) - to);
  }
}
