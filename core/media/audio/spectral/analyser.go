// Package spectral turns samples into spectrograms and filter banks. It knows nothing of expressions or columns.
//
// One pass takes 4, 8 or 16 frames, one in each vector lane, through the window, the FFT, the filters and the
// logarithm, so only samples and features ever leave the L1 cache. Every width gives the same bytes.
package spectral

import (
	"math"
	"slices"
)

// MaxSize is the longest transform.
const MaxSize = 1 << 16

// Settings say how each frame is cut out, and what is made of it. They are listed in the order in which they apply.
type Settings struct {
	Start, Hop  int // Frame i begins at sample Start + i*Hop.
	Padding     Padding
	RemoveMean  bool
	Preemphasis float64   // How much of the sample before it is taken from each.
	Window      []float64 // No longer than Size.
	Size        int       // Of the transform, from 2 to MaxSize.
	Magnitude   bool      // In the place of the power.
	Filters     Filters   // With none, the features are the Size/2 + 1 bins.
	Log         *Log
	FramesFirst bool // The result is frames by features, and not features by frames.
}

// A Log turns x into Scale*ln(max(x+Offset, Floor)) + Shift. Floor is at least MinFloor.
type Log struct {
	Offset, Floor, Scale, Shift float64
	Range                       float64 // No value ends further below the signal's largest. It may be infinite.
}

// MinFloor is just above the least normal float32.
const MinFloor = 1e-37

// An Analyser computes features. It is safe for concurrent use.
type Analyser struct {
	Settings
	window    []float32
	transform *transform

	spareAt, binsAt, scratchEnd int // In vectors.
}

// New makes the tables for s.
func New(s Settings) *Analyser {
	a := &Analyser{Settings: s, transform: newTransform(s.Size)}
	gain := float64(a.transform.points) / float64(s.Size) // Unpacking a transform of half the size doubles it.
	a.window = make([]float32, len(s.Window)+maxLanes)
	for i, w := range s.Window {
		a.window[i] = float32(w * gain)
	}
	// Tiles may overrun each part. The spare part holds padded frames, and then the second half of a convolution.
	work := max(2*len(a.transform.roots), a.Features()) + maxLanes
	a.spareAt, a.binsAt = work, 2*work
	a.scratchEnd = a.binsAt + s.Size/2 + 1 + maxLanes
	return a
}

// Features returns how many values each frame gives.
func (a *Analyser) Features() int {
	if n := len(a.Filters.spans); n > 0 {
		return n
	}
	return a.Size/2 + 1
}

// ScratchBytes returns how much memory Analyse needs.
func (a *Analyser) ScratchBytes() int { return a.scratchEnd * lanes * 4 }

// A Signal is channels of equal length, one after another.
type Signal struct {
	Samples  []float32
	Channels int
	Length   int // Each channel is cut to this length, or extended with zeros, before it is padded.
	Frames   int
}

// Analyse fills out with the features of each channel. scratch is aligned to 64 bytes.
func (a *Analyser) Analyse(s Signal, out []float32, scratch []byte) {
	if len(out) == 0 {
		return
	}
	count, size := len(s.Samples)/s.Channels, len(out)/s.Channels
	frames, stride := a.framesToCompute(s, count), s.Frames
	if a.FramesFirst {
		stride = a.Features()
	}
	largest := float32(math.Inf(-1))
	for c := range s.Channels {
		samples := s.Samples[c*count:][:min(count, s.Length)]
		largest = max(largest, a.analyse(samples, s.Length, frames, out[c*size:], stride, scratch))
	}
	least := float32(math.Inf(-1))
	if a.Log != nil && !math.IsInf(a.Log.Range, 1) {
		least = largest - float32(a.Log.Range)
	}
	if frames < s.Frames {
		for row := range slices.Chunk(out, s.Frames) {
			raise(row, frames, least)
		}
	} else if !math.IsInf(float64(least), -1) {
		raise(out, len(out), least)
	}
}

// framesToCompute stops after the first frame of the zeros that extend a signal, if all the later ones are like it.
func (a *Analyser) framesToCompute(s Signal, count int) int {
	overhang := a.Start + (s.Frames-1)*a.Hop + len(a.Window) - s.Length
	if a.FramesFirst || a.Padding == Circular || count+max(overhang, 0) >= s.Length || a.Start > 0 {
		return s.Frames
	}
	return min(s.Frames, (count-a.Start+a.Hop-1)/a.Hop+1)
}
