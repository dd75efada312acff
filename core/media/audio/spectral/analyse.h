// The kernels, from samples to features. The file that includes this names them by defining KERNELS.
#include "spectral.h"

#include "lanes.h"

#include "fft.h"

INLINE int64_t wrapped(int64_t i, int64_t period) { return (i % period + period) % period; }

// sample_at takes any place. A signal that is shorter than its padding is reflected again and again, as in NumPy.
INLINE float sample_at(const spectral_signal *s, int padding, int64_t i) {
  int64_t n = s->length;
  if (i < 0 || i >= n) {
    if (padding == SPECTRAL_ZEROS || n == 0) return 0;
    if (padding == SPECTRAL_REPLICATE || n == 1) {
      i = i < 0 ? 0 : n - 1;
    } else if (padding == SPECTRAL_CIRCULAR) {
      i = wrapped(i, n);
    } else {
      int repeats_end = padding == SPECTRAL_SYMMETRIC;
      int64_t period = 2 * (n - 1 + repeats_end);
      i = wrapped(i, period);
      i = i < n ? i : period - repeats_end - i;
    }
  }
  return i < s->count ? s->samples[i] : 0;
}

// load_frames gives each lane the samples of one frame, times window if there is one. Lanes beyond the last frame
// repeat it.
INLINE void load_frames(const spectral_plan *p, const spectral_signal *s, int64_t first, const float *window, vec *x, float *spare) {
  int size = (p->window_size + LANES - 1) / LANES * LANES;
  const float *frames[LANES];
  for (int lane = 0; lane < LANES; lane++) {
    int64_t start = s->start + (first + lane) * p->hop;
    if (first + lane >= s->frames) {
      frames[lane] = frames[lane - 1];
    } else if (start >= 0 && start + size <= s->count) {
      frames[lane] = s->samples + start;
    } else {
      for (int i = 0; i < size; i++) spare[lane * size + i] = sample_at(s, p->padding, start + i);
      frames[lane] = spare + lane * size;
    }
  }
  for (int i = 0; i < size; i += LANES) {
    vec tile[LANES], weights = window ? load(window + i) : splat(1);
    UNROLLED for (int lane = 0; lane < LANES; lane++) tile[lane] = load(frames[lane] + i) * weights;
    transpose(tile);
    UNROLLED for (int j = 0; j < LANES; j++) x[i + j] = tile[j];
  }
}

INLINE vec mean_of(const vec *x, int n) {
  vec sums[4] = {0}; // Several, so that no addition waits for the one before.
  int i = 0;
  for (; i + 4 <= n; i += 4) UNROLLED for (int j = 0; j < 4; j++) sums[j] += x[i + j];
  for (; i < n; i++) sums[0] += x[i];
  return ((sums[0] + sums[1]) + (sums[2] + sums[3])) / (float)n;
}

// Kaldi changes each frame by itself, before the window.
INLINE void emphasise_and_window(const spectral_plan *p, vec *x) {
  vec mean = p->remove_mean ? mean_of(x, p->window_size) : splat(0), previous = x[0] - mean;
  for (int i = 0; i < p->window_size; i++) {
    vec sample = x[i] - mean;
    x[i] = (sample - p->preemphasis * previous) * p->window[i];
    previous = sample;
  }
}

INLINE void apply_filters(const spectral_plan *p, const vec *bins, vec *features) {
  const float *weight = p->weights;
  for (int m = 0; m < p->features; m++) {
    spectral_filter f = p->filters[m];
    vec total = splat(0);
    for (int i = 0; i < f.count; i++) total += bins[f.first + i] * *weight++;
    features[m] = total;
  }
}

// write_features takes the logarithms, and returns the largest of them and of largest. Each is stored as soon as it is
// known, so that arithmetic hides the wait for memory.
INLINE vec write_features(const spectral_plan *p, const spectral_signal *s, int64_t first, vec *features, vec largest) {
  int64_t frames = s->frames - first, stride = s->stride;
  float *out = s->out + first;
  for (int m = 0; m < p->features; m++) {
    vec x = features[m];
    if (p->log) {
      x = natural_log(at_least(x + p->offset, splat(p->floor))) * p->scale + p->shift;
      largest = at_least(largest, x);
    }
    if (p->frames_first) {
      features[m] = x;
    } else {
      store(out + m * stride, x, frames);
      __builtin_prefetch(out + m * stride + 2 * SPECTRAL_MAX_LANES, 0, 2); // The processor cannot follow so many rows.
    }
  }
  for (int m = 0; p->frames_first && m < p->features; m += LANES) {
    vec tile[LANES];
    UNROLLED for (int j = 0; j < LANES; j++) tile[j] = features[m + j];
    transpose(tile);
    for (int lane = 0; lane < LANES && lane < frames; lane++)
      store(s->out + (first + lane) * stride + m, tile[lane], p->features - m);
  }
  return largest;
}

TARGET static float analyse(const spectral_plan *plan, const spectral_signal *s, void *scratch) {
  const spectral_plan own = *plan, *p = &own; // No store can change a copy, so its fields stay in registers.
  vec *x = scratch, *spare = x + p->spare_at, *bins = x + p->bins_at, largest = splat(-INFINITY);
  bool plain = !p->remove_mean && p->preemphasis == 0;
  for (int64_t first = 0; first < s->frames; first += LANES) {
    load_frames(p, s, first, plain ? p->window : NULL, x, (float *)spare);
    if (!plain) emphasise_and_window(p, x);
    memset(x + p->window_size, 0, (p->size - p->window_size) * sizeof *x);
    power_spectrum(p, x, (point *)spare, bins);
    for (int k = 0; p->magnitude && k <= p->size / 2; k++) bins[k] = SQRT(bins[k]);
    if (p->filters) apply_filters(p, bins, x);
    largest = write_features(p, s, first, p->filters ? x : bins, largest);
  }
  float most = largest[0];
  for (int lane = 1; lane < LANES; lane++) most = most < largest[lane] ? largest[lane] : most;
  return most;
}

TARGET static void raise_to(float *values, int64_t n, int64_t total, float least) {
  for (int64_t i = 0; i < n; i++) values[i] = values[i] < least ? least : values[i];
  float last = values[n - 1];
  for (int64_t i = n; i < total; i++) values[i] = last;
}

TARGET static void scale(float *restrict out, const float *restrict in, int64_t n, float factor) {
  for (int64_t i = 0; i < n; i++) out[i] = in[i] * factor;
}

// The order of the additions does not depend on the width of a vector.
TARGET static double sum(const float *values, int64_t n) {
  enum { PARTS = 32 };
  double parts[PARTS] = {0}, total = 0;
  for (; n >= PARTS; n -= PARTS, values += PARTS)
    for (int i = 0; i < PARTS; i++) parts[i] += values[i];
  for (int i = 0; i < PARTS; i++) total += parts[i] + (i < n ? values[i] : 0);
  return total;
}

const spectral_kernels KERNELS = {analyse, raise_to, scale, sum};
