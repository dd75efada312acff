package image

import (
	"cmp"

	"headrace/arrowio/column"
	"headrace/core/expr"
)

func init() { register(expr.Definition{Name: "resize", Op: &resize{}}) }

type resize struct {
	inRecipe
	Size          expr.OneOrMore[int] `json:"size" expr:"required"` // One number is the shorter side.
	Interpolation string              `json:"interpolation"`
}

func (s *resize) add(c *compiler) (action, error) {
	h, w, sizeErr := parseSize(s.Size)
	with, filterErr := c.filter(s.Interpolation)
	if err := cmp.Or(sizeErr, filterErr); err != nil {
		return nil, err
	}
	if len(s.Size) == 2 {
		c.h, c.w = h, w
		return func(f *frame, _ expr.Generator) error { return f.resize(w, h, with) }, nil
	}
	if c.h > 0 && c.w > 0 {
		c.w, c.h = shorterSide(c.w, c.h, h)
	} else {
		c.w, c.h = column.Unknown, column.Unknown
	}
	return func(f *frame, _ expr.Generator) error {
		newW, newH := shorterSide(f.window.W, f.window.H, h)
		return f.resize(newW, newH, with)
	}, nil
}

// shorterSide is the size of an image whose shorter side is scaled to n.
func shorterSide(w, h, n int) (int, int) {
	if w <= h {
		return n, n * h / w
	}
	return n * w / h, n
}
