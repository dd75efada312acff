package image

import "headrace/core/expr"

func init() { register(expr.Definition{Name: "random_grayscale", Op: &randomGrayscale{P: 0.1}}) }

// randomGrayscale keeps the number of channels.
type randomGrayscale struct {
	inRecipe
	P float64 `json:"p"`
	expr.Draws
}

func (s *randomGrayscale) add(c *compiler) (action, error) {
	return c.onColours("random_grayscale", checkProbability(s.P), func(f *frame, g expr.Generator) error {
		if !happens(&g, s.P) {
			return nil
		}
		return f.adjustSaturation(0)
	})
}
