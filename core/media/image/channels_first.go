package image

import (
	"errors"

	"headrace/arrowio/column"
)

// errChannelsFirst is wrapped by the error for a tensor of channels by height by width. It is a fault of the
// pipeline and not of one image. Its text completes a phrase that gives the shape.
var errChannelsFirst = errors.New("is channels first (C x H x W), as PyTorch's images are, and image steps take " +
	"H x W x C. Put transpose(1, 2, 0) before them")

// channelsFirst reports whether a shape, which may have unknown dimensions, is surely not height by width by
// channel. Images of many bands exist, so a long last axis is not enough: the first must look like channels too.
func channelsFirst(shape []int) bool {
	const leastWidth = 6 // A shorter last axis is more likely channels, however thin that makes the image.
	if len(shape) != 3 || shape[0] < 1 {
		return false
	}
	first, second, last := shape[0], shape[1], shape[2]
	if last == column.Unknown {
		return first == 3 && second == column.Unknown
	}
	return last >= leastWidth && (first == 3 && second > first || 4*first <= min(second, last))
}
