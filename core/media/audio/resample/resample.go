// Package resample changes the rate of audio, with a band-limited polyphase filter that adds no delay.
//
// An output depends only on its place in the whole signal, so any part of it can be computed alone, with the same bytes.
package resample

/*
#cgo CFLAGS: -O3 -std=c11 -Wall -fvisibility=hidden
#include "resample.h"
*/
import "C"

import (
	"fmt"
	"math/bits"

	"headrace/core/media/audio/planar"
)

const (
	lanes = C.RESAMPLE_LANES

	// MaxFactor is how many times higher one rate may be than the other.
	MaxFactor = 256
)

// A Ratio gives up outputs for every down inputs. They have no common factor.
type Ratio struct{ up, down int }

// NewRatio takes two positive rates. Its error completes the phrase "the audio ...".
func NewRatio(from, to int) (Ratio, error) {
	if max(from, to) > MaxFactor*min(from, to) {
		return Ratio{}, fmt.Errorf("is at %d Hz, which cannot be resampled to %d Hz: one rate may be at most %d times the other", from, to, MaxFactor)
	}
	divisor := from
	for rest := to; rest != 0; {
		divisor, rest = rest, divisor%rest
	}
	return Ratio{to / divisor, from / divisor}, nil
}

// Length returns the number of outputs for n inputs. It rounds to the nearest, as soxr does.
func (r Ratio) Length(n int) int {
	length, rest := scale(n, r.up, r.down)
	return length + 2*rest/r.down
}

// scale divides n*times by over, without overflow in between.
func scale(n, times, over int) (quotient, rest int) {
	high, low := bits.Mul64(uint64(n), uint64(times))
	q, r := bits.Div64(high, low, uint64(over))
	return int(q), int(r)
}

// Needs returns the inputs that n outputs depend on, of which the first is output number from. They may reach beyond
// the signal's ends.
func (f *Filter) Needs(from, n int) (begin, length int) {
	first, _ := scale(from, f.down, f.up)
	last, _ := scale(from+n-1, f.down, f.up)
	return first - f.taps/2 + 1, last - first + f.taps
}

// Apply fills dst with the outputs that begin at from. src holds the inputs that Needs named.
func (f *Filter) Apply(scratch planar.Scratch, src planar.Samples, from int, dst planar.Samples) error {
	_, phase := scale(from, f.down, f.up)
	// A lane is long enough that its inputs overlap little with the next lane's.
	periods := (2*f.taps + f.down - 1) / f.down
	job := C.resample_job{
		up: C.int(f.up), down: C.int(f.down), taps: C.int(f.taps), phases: C.int(f.phases), periods: C.int(periods),
		phase: C.int(phase), inputs: C.ptrdiff_t(src.Len), outputs: C.ptrdiff_t(dst.Len),
	}
	size := 1
	if f.phases == f.up {
		size = lanes * ((periods+1)*f.down + f.taps)
	}
	rows, release, err := planar.Borrow[C.float](scratch, size)
	if err != nil {
		return err
	}
	defer release()
	for c := range dst.Channels {
		C.audio_resample(C.int(planar.Kernels), job, (*C.float)(&f.weights[0]), (*C.float)(&src.Channel(c)[0]), (*C.float)(&dst.Channel(c)[0]), &rows[0])
	}
	return nil
}
