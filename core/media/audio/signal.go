package audio

import (
	"fmt"

	"headrace/arrowio/mem"
	"headrace/core/media/audio/planar"
)

// defaultMaxSamples keeps one clip within 1 GiB. That is 4.6 hours of mono at 16 kHz.
const defaultMaxSamples = 1 << 28

// A signal is one clip at some point of a chain. Nothing is computed until it is read.
type signal struct {
	channels, length int
	// read fills dst with the samples that begin at from, which all lie within the clip. It is called at most once.
	read func(from int, dst planar.Samples) error
}

// readPadded is read for any range. Silence lies before and after the clip.
func (s signal) readPadded(from int, dst planar.Samples) error {
	begin := min(max(-from, 0), dst.Len)
	end := max(min(s.length-from, dst.Len), begin)
	dst.Slice(0, begin).Clear()
	dst.Slice(end, dst.Len).Clear()
	if begin == end {
		return nil
	}
	return s.read(from+begin, dst.Slice(begin, end))
}

// A workspace lends the scratch memory of one run.
type workspace struct {
	account    *mem.Account
	maxSamples int
}

// A refusal is a claim that the account did not grant, which is no fault of the data.
type refusal struct{ cause error }

func (r *refusal) Error() string { return r.cause.Error() }

// Borrow implements planar.Scratch.
func (w *workspace) Borrow(size int) ([]byte, func(), error) {
	release, err := w.Claim(size)
	if err != nil {
		return nil, nil, err
	}
	b := w.account.Alloc(size)
	return b.Bytes, func() {
		b.Release()
		release()
	}, nil
}

// Claim implements planar.Scratch.
func (w *workspace) Claim(size int) (func(), error) {
	if err := w.account.Claim(size); err != nil {
		return nil, &refusal{err}
	}
	return func() { _ = w.account.Claim(-size) }, nil // Giving back is never refused.
}

func (w *workspace) checkSize(channels, length int) error {
	if length > w.maxSamples/max(channels, 1) {
		return fmt.Errorf("needs %.0f samples at once, and max_samples is %d. Crop it straight after decode_audio(), or raise "+
			"max_samples there", float64(channels)*float64(length), w.maxSamples)
	}
	return nil
}
