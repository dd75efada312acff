package spectral

/*
#cgo CFLAGS: -O3 -g0 -std=c11 -Wall -fvisibility=hidden
#cgo noescape analyse_with
#cgo nocallback analyse_with
#cgo noescape raise_with
#cgo nocallback raise_with
#include "spectral.h"

static int widest(void) {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) return 16;
  if (__builtin_cpu_supports("avx2")) return 8;
#endif
  return 4;
}

static const spectral_kernels *kernels(int lanes) {
#ifdef __x86_64__
  if (lanes > 4) return lanes == 8 ? &spectral_avx2 : &spectral_avx512;
#endif
  return &spectral_portable;
}

static float analyse_with(int lanes, spectral_plan plan, spectral_signal signal, void *scratch) {
  return kernels(lanes)->analyse(&plan, &signal, scratch);
}

static void raise_with(int lanes, float *values, int64_t n, int64_t total, float least) {
  kernels(lanes)->raise(values, n, total, least);
}

static void scale_with(int lanes, float *out, const float *in, int64_t n, float factor) { kernels(lanes)->scale(out, in, n, factor); }
static double sum_with(int lanes, const float *values, int64_t n) { return kernels(lanes)->sum(values, n); }
*/
import "C"

import "unsafe"

// lanes is how many frames are transformed at once. Tests lower it, to compare the kernels.
var lanes = int(C.widest())

const (
	maxLanes = C.SPECTRAL_MAX_LANES
	maxRadix = C.SPECTRAL_MAX_RADIX
)

// A Padding says what a window sees beyond the ends of a signal.
type Padding int32

// The paddings, which spectral.h illustrates.
const (
	Zeros     Padding = C.SPECTRAL_ZEROS
	Reflect   Padding = C.SPECTRAL_REFLECT
	Symmetric Padding = C.SPECTRAL_SYMMETRIC
	Replicate Padding = C.SPECTRAL_REPLICATE
	Circular  Padding = C.SPECTRAL_CIRCULAR
)

// address returns a slice as an array for C, or nil if it is empty. The two types must have one layout.
func address[To, From any](values []From) *To {
	if len(values) == 0 {
		return nil
	}
	return (*To)(unsafe.Pointer(&values[0]))
}

// plan returns a's tables as C sees them. It is passed by value, since C may not be given a pointer to Go's pointers.
func (a *Analyser) plan() C.spectral_plan {
	t := a.transform
	p := C.spectral_plan{
		window_size: C.int32_t(len(a.Window)), hop: C.int32_t(a.Hop), padding: C.int32_t(a.Padding),
		window: address[C.float](a.window), remove_mean: C.bool(a.RemoveMean), preemphasis: C.float(a.Preemphasis),
		size: C.int32_t(a.Size), points: C.int32_t(t.points),
		fft: C.spectral_fft{
			size: C.int32_t(len(t.roots)), passes: C.int32_t(len(t.radices)), radices: address[C.int32_t](t.radices),
			roots: address[C.spectral_root](t.roots), places: address[C.int32_t](t.places),
		},
		chirp: address[C.spectral_root](t.chirp), chirp_spectrum: address[C.spectral_root](t.chirpSpectrum),
		unpack: address[C.spectral_root](t.unpack), magnitude: C.bool(a.Magnitude),
		features: C.int32_t(a.Features()),
		filters:  address[C.spectral_filter](a.Filters.spans), weights: address[C.float](a.Filters.weights),
		frames_first: C.bool(a.FramesFirst),
		spare_at:     C.int32_t(a.spareAt), bins_at: C.int32_t(a.binsAt),
	}
	if l := a.Log; l != nil {
		p.log, p.offset, p.floor, p.scale, p.shift = true, C.float(l.Offset), C.float(l.Floor), C.float(l.Scale), C.float(l.Shift)
	}
	return p
}

// analyse writes the first frames of one channel into rows that lie stride apart, and returns the largest logarithm.
func (a *Analyser) analyse(samples []float32, length, frames int, out []float32, stride int, scratch []byte) float32 {
	signal := C.spectral_signal{
		samples: address[C.float](samples), count: C.int64_t(len(samples)), length: C.int64_t(length),
		start: C.int64_t(a.Start), frames: C.int64_t(frames), out: address[C.float](out), stride: C.int64_t(stride),
	}
	return float32(C.analyse_with(C.int(lanes), a.plan(), signal, unsafe.Pointer(&scratch[0])))
}

// raise lifts the first n values to least, and fills the rest with the last of them.
func raise(values []float32, n int, least float32) {
	C.raise_with(C.int(lanes), address[C.float](values), C.int64_t(n), C.int64_t(len(values)), C.float(least))
}

// Scale writes each value of in, times a factor, to out. They must not overlap.
func Scale(out, in []float32, factor float32) {
	C.scale_with(C.int(lanes), address[C.float](out[:len(in)]), address[C.float](in), C.int64_t(len(in)), C.float(factor))
}

// Sum adds up values in double precision.
func Sum(values []float32) float64 {
	return float64(C.sum_with(C.int(lanes), address[C.float](values), C.int64_t(len(values))))
}
