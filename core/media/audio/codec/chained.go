package codec

import (
	"fmt"

	"headrace/core/media/audio/planar"
)

// chained is streams that follow each other in one file, as when files are joined with cat.
type chained []File

// maxChained bounds the memory that a file's headers can take.
const maxChained = 4096

// add appends the next stream.
func (c *chained) add(next File) error {
	if len(*c) == maxChained {
		return errUnsupported(fmt.Sprintf("a chain of more than %d streams", maxChained))
	} else if *c = append(*c, next); next.Rate != (*c)[0].Rate || next.Channels != (*c)[0].Channels {
		return errChanges((*c)[0].Rate, (*c)[0].Channels, next.Rate, next.Channels)
	}
	return nil
}

func errChanges(rate, channels, newRate, newChannels int) error {
	return errUnsupported(fmt.Sprintf("a file that changes from %d-channel audio at %d Hz to %d-channel audio at %d Hz",
		channels, rate, newChannels, newRate))
}

// file returns the whole. There must be a stream.
func (c chained) file() File {
	whole := File{c[0].Rate, c[0].Channels, 0, c}
	for _, part := range c {
		whole.Length += part.Length
	}
	return whole
}

// Read implements decoder.
func (c chained) Read(scratch planar.Scratch, from int, dst planar.Samples) error {
	for _, part := range c {
		if n := min(part.Length-from, dst.Len); n > 0 {
			if err := part.Read(scratch, from, dst.Slice(0, n)); err != nil {
				return err
			}
			dst = dst.Slice(n, dst.Len)
		}
		from = max(from-part.Length, 0)
	}
	return nil
}
