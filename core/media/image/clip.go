package image

import (
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
)

// A clip is a tensor of frames by height by width by channels. The recipe runs on each frame with the same generators.
// What a step draws depends only on those and on the size, so every frame is moved and recoloured alike.

const clipRank = 4

// errClipChannelsFirst is to a clip what errChannelsFirst is to an image.
var errClipChannelsFirst = errors.New("has its channels before its height and width, and image steps take a clip of " +
	"T x H x W x C. Before them, put transpose(0, 2, 3, 1) for T x C x H x W, or transpose(1, 2, 3, 0) for C x T x H x W")

// clipChannelsFirst reports whether a shape, which may have unknown dimensions, is surely a clip in another layout.
func clipChannelsFirst(shape []int) bool {
	const leastWidth = 32 // Three dates of a satellite's bands have a shorter last axis.
	return len(shape) == clipRank && (channelsFirst(shape[1:]) || shape[0] == 3 && shape[3] >= leastWidth)
}

// writeClip adds the view of a clip to its results.
func (v *viewRun) writeClip(work *workspace, clip input) error {
	shape := clip.Shape
	if slices.Min(shape) < 1 || slices.Max(shape) > maxSide {
		return fmt.Errorf("has the shape %v, which is not that of a clip", slices.Clone(shape))
	} else if clipChannelsFirst(shape) {
		return fmt.Errorf("has the shape %d x %d x %d x %d, which %w", shape[0], shape[1], shape[2], shape[3], errClipChannelsFirst)
	}
	var unwritten []byte // The first frame shows the result's size, and takes the memory of them all.
	next := func(frameShape []int) (dst []byte, err error) {
		if unwritten == nil {
			if unwritten, err = v.out.Next(slices.Concat(shape[:1], frameShape)); err != nil {
				return nil, err
			}
		}
		size := column.Product(frameShape) * v.dtype.Width()
		dst, unwritten = unwritten[:size:size], unwritten[size:]
		return dst, nil
	}
	for pixels := range slices.Chunk(clip.Data, len(clip.Data)/shape[0]) {
		err := v.open(work, input{Data: pixels, Shape: shape[1:]})
		if err == nil && unwritten == nil {
			err = v.write(&work.frame, next) // Its trail serves them all.
		} else if err == nil {
			err = v.apply(&work.frame, v.generators, next)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
