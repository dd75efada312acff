package image

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/media/image/raster"
)

func init() { register(expr.Definition{Name: "random_shortest_size", Op: &randomShortestSize{}}) }

// randomShortestSize is resize to a shorter side that is drawn from a list, with which detectors train at many scales.
type randomShortestSize struct {
	inRecipe
	MinSize       expr.OneOrMore[int] `json:"min_size" expr:"required"`
	MaxSize       *int                `json:"max_size"` // Of the longer side.
	Interpolation string              `json:"interpolation"`
	expr.Draws
}

func (s *randomShortestSize) add(c *compiler) (action, error) {
	longest := *cmp.Or(s.MaxSize, new(math.MaxInt))
	if len(s.MinSize) == 0 || slices.Min(s.MinSize) < 1 || slices.Max(s.MinSize) > maxSide || longest < 1 {
		return nil, fmt.Errorf("min_size must be one or more sizes from 1 to %s, and max_size must be positive", raster.Grouped(maxSide))
	}
	with, err := c.filter(s.Interpolation)
	c.h, c.w = column.Unknown, column.Unknown
	return func(f *frame, g expr.Generator) error {
		w, h := shorterSide(f.window.W, f.window.H, s.MinSize[g.Below(len(s.MinSize))], longest)
		return f.resize(w, h, with)
	}, err
}
