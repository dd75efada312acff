package image

import (
	"cmp"
	"fmt"
	"math"

	"headrace/arrowio/column"
	"headrace/core/expr"
)

func init() { register(expr.Definition{Name: "resize", Op: &resize{}}) }

type resize struct {
	inRecipe
	Size          expr.OneOrMore[int] `json:"size" expr:"required"` // One number is the shorter side.
	Interpolation string              `json:"interpolation"`
	MaxSize       *int                `json:"max_size"` // Of the longer side.
}

func (s *resize) add(c *compiler) (action, error) {
	h, w, sizeErr := parseSize(s.Size)
	with, filterErr := c.filter(s.Interpolation)
	if err := cmp.Or(sizeErr, filterErr); err != nil {
		return nil, err
	}
	longest := math.MaxInt
	if s.MaxSize != nil {
		if longest = *s.MaxSize; len(s.Size) == 2 || longest < h {
			return nil, fmt.Errorf("max_size limits the longer side, so size must be one number and no larger, "+
				"but they are %d and %v", longest, s.Size)
		}
	}
	if len(s.Size) == 2 {
		c.h, c.w = h, w
		return func(f *frame, _ expr.Generator) error { return f.resize(w, h, with) }, nil
	}
	if c.h > 0 && c.w > 0 {
		c.w, c.h = shorterSide(c.w, c.h, h, longest)
	} else {
		c.w, c.h = column.Unknown, column.Unknown
	}
	return func(f *frame, _ expr.Generator) error {
		newW, newH := shorterSide(f.window.W, f.window.H, h, longest)
		return f.resize(newW, newH, with)
	}, nil
}

// shorterSide is the size of an image whose shorter side is scaled to n, or to less if the other would pass longest.
func shorterSide(w, h, n, longest int) (int, int) {
	short, long := n, n*max(w, h)/min(w, h)
	if long > longest {
		short, long = max(longest*short/long, 1), longest
	}
	if w <= h {
		return short, long
	}
	return long, short
}
