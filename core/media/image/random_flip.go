package image

import (
	"fmt"

	"headrace/core/expr"
)

func init() { register(expr.Definition{Name: "random_flip", Op: &randomFlip{P: 0.5}}) }

type randomFlip struct {
	inRecipe
	P float64 `json:"p"`
	expr.Draws
}

func (s *randomFlip) add(*compiler) (action, error) {
	if s.P < 0 || s.P > 1 {
		return nil, fmt.Errorf("p must be from 0 to 1, not %v", s.P)
	}
	return func(f *frame, g expr.Generator) error {
		f.mirrored = f.mirrored != (g.Uniform(0, 1) < s.P)
		return nil
	}, nil
}
