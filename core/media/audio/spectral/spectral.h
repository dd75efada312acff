// What Go and the kernels share. All tables are made in Go.
#include <stdbool.h>
#include <stdint.h>

enum { SPECTRAL_MAX_LANES = 16, SPECTRAL_MAX_RADIX = 31 };

// What lies beyond the ends of a signal a b c.
enum {
  SPECTRAL_ZEROS,     // 0 0 | a b c | 0 0
  SPECTRAL_REFLECT,   // c b | a b c | b a
  SPECTRAL_SYMMETRIC, // b a | a b c | c b
  SPECTRAL_REPLICATE, // a a | a b c | c c
  SPECTRAL_CIRCULAR,  // b c | a b c | a b
};

typedef struct { float re, im; } spectral_root;

// A complex FFT whose size is the product of its radices.
typedef struct {
  int32_t size, passes;
  const int32_t *radices;
  const spectral_root *roots; // exp(-2 pi i k / size)
  const int32_t *places;      // Where the passes leave each frequency.
} spectral_fft;

// A filter is a weighted sum of neighbouring bins.
typedef struct { int32_t first, count; } spectral_filter;

typedef struct {
  int32_t window_size, hop, padding;
  const float *window; // Whole vectors of it can be read.
  bool remove_mean;
  float preemphasis;

  int32_t size;   // Of the real transform.
  int32_t points; // Of the complex one that computes it: half of an even size, or all of an odd one.
  spectral_fft fft;
  const spectral_root *chirp, *chirp_spectrum; // Present if points has a large prime factor. fft is then longer.
  const spectral_root *unpack;                 // exp(-2 pi i k / size)
  bool magnitude;                              // In the place of its square.

  int32_t features;
  const spectral_filter *filters; // One for each feature, or NULL if the features are the bins.
  const float *weights;           // Of all the filters, one after another.

  bool log; // Each feature becomes scale * ln(max(x + offset, floor)) + shift.
  float offset, floor, scale, shift;
  bool frames_first;

  // Where the parts of the scratch begin, in vectors. The frames are at 0, and then their features.
  int32_t spare_at, bins_at;
} spectral_plan;

// One signal: count samples, then zeros up to length, and then the plan's padding.
typedef struct {
  const float *samples;
  int64_t count, length;
  int64_t start, frames; // Where the first window begins, and how many there are.
  float *out;
  int64_t stride; // Between the rows of out.
} spectral_signal;

// The kernels for one width of vector.
typedef struct {
  // Writes the features of each frame, and returns the largest logarithm. scratch is aligned to 64 bytes.
  float (*analyse)(const spectral_plan *, const spectral_signal *, void *scratch);
  // Raises the first n values to least, and repeats the last of them up to total.
  void (*raise)(float *values, int64_t n, int64_t total, float least);
  void (*scale)(float *out, const float *in, int64_t n, float factor);
  double (*sum)(const float *values, int64_t n);
} spectral_kernels;

extern const spectral_kernels spectral_portable, spectral_avx2, spectral_avx512;
