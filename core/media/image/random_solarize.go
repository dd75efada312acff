package image

import (
	"fmt"

	"headrace/core/expr"
)

func init() { register(expr.Definition{Name: "random_solarize", Op: &randomSolarize{P: 0.5}}) }

type randomSolarize struct {
	inRecipe
	Threshold float64 `json:"threshold" expr:"required"`
	P         float64 `json:"p"`
	expr.Draws
}

func (s *randomSolarize) add(c *compiler) (action, error) {
	// A fraction is a threshold for an image of floats, and here it would invert all but black.
	if t := s.Threshold; t < 0 || t > 255 || 0 < t && t < 1 {
		return nil, fmt.Errorf("threshold must be a level from 0 to 255, such as 128, not %v", t)
	}
	return c.onColours("random_solarize", checkProbability(s.P), func(f *frame, g expr.Generator) error {
		if !happens(&g, s.P) {
			return nil
		}
		return f.solarize(s.Threshold)
	})
}
