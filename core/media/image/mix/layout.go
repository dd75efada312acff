package mix

import (
	"fmt"

	"headrace/arrowio/column"
)

// mostChannels is the longest axis that is taken for the channels without being told.
const mostChannels = 4

// LayoutOf returns the layout of an image, or of a video whose frames come first. order is "HWC", "CHW", or empty to
// have the shape decide.
func LayoutOf(shape []int, order string) (Layout, error) {
	if len(shape) == 2 {
		return Layout{1, shape[0], shape[1], 1}, nil
	}
	frames, last := column.Product(shape[:len(shape)-3]), shape[len(shape)-3:]
	switch first := last[0] <= mostChannels; {
	case order == "" && first == (last[2] <= mostChannels):
		return Layout{}, fmt.Errorf(`the shape %s does not tell which axis has the channels. Pass layout="HWC" or layout="CHW"`,
			column.FormatShape(shape))
	case order == "CHW" || order == "" && first:
		return Layout{frames * last[0], last[1], last[2], 1}, nil
	}
	return Layout{frames, last[0], last[1], last[2]}, nil
}
