#include <stddef.h>

enum { RESAMPLE_LANES = 16 };

typedef struct {
  int up, down, taps, phases;  // as in Filter
  int periods;                 // how many times a lane goes through all phases
  int phase;                   // the first output lies phase / up after an input
  ptrdiff_t inputs, outputs;
} resample_job;

// If phases is up, rows must have room for RESAMPLE_LANES * ((periods + 1) * down + taps) floats.
void audio_resample(int kernels, resample_job job, const float *weights, const float *in, float *out, float *rows);
