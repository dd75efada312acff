// Package planar has what the decoders, the resampler and the steps on audio share: samples with one row for each channel,
// scratch memory, and the choice of vector kernels.
package planar

import "unsafe"

// MaxChannels is the most channels that audio can have.
const MaxChannels = 1024

// Samples is a view of Channels rows of Len samples. Each row begins Stride after the one before.
type Samples struct {
	Data                  []float32
	Channels, Len, Stride int
}

// Over views the start of data as rows with no gaps between them.
func Over(data []float32, channels, length int) Samples {
	return Samples{data[:channels*length], channels, length, length}
}

// Channel returns one row.
func (s Samples) Channel(c int) []float32 { return s.Data[c*s.Stride:][:s.Len] }

// Slice returns the samples from i up to j of every channel.
func (s Samples) Slice(i, j int) Samples {
	return Samples{s.Data[min(i, len(s.Data)):], s.Channels, j - i, s.Stride}
}

// Clear fills s with silence.
func (s Samples) Clear() {
	for c := range s.Channels {
		clear(s.Channel(c))
	}
}

// A Scratch lends memory that counts against the limit. Its errors must be passed on as they are.
type Scratch interface {
	// Borrow returns stale bytes, aligned to 64, and the function that gives them back.
	Borrow(size int) (memory []byte, release func(), err error)
	// Claim is Borrow for memory that a library allocates itself.
	Claim(size int) (release func(), err error)
}

// Borrow is Scratch.Borrow for n numbers.
func Borrow[T any](s Scratch, n int) ([]T, func(), error) {
	memory, release, err := s.Borrow(n * int(unsafe.Sizeof(*new(T))))
	if err != nil {
		return nil, nil, err
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), n), release, nil
}
