package image

import "headrace/core/expr"

func init() {
	register(expr.Definition{Name: "random_flip", Op: &randomFlip{P: 0.5}})
	register(expr.Definition{Name: "random_vertical_flip", Op: &randomVerticalFlip{P: 0.5}})
}

type randomFlip struct {
	inRecipe
	P float64 `json:"p"`
	expr.Draws
}

func (s *randomFlip) add(*compiler) (action, error) {
	return func(f *frame, g expr.Generator) error {
		if g.Uniform(0, 1) < s.P {
			f.mirror()
		}
		return nil
	}, checkProbability(s.P)
}

type randomVerticalFlip struct {
	inRecipe
	P float64 `json:"p"`
	expr.Draws
}

func (s *randomVerticalFlip) add(*compiler) (action, error) {
	return func(f *frame, g expr.Generator) error {
		if happens(&g, s.P) {
			f.flipVertically()
		}
		return nil
	}, checkProbability(s.P)
}

func (f *frame) flipVertically() {
	f.trail.FlipVertically()
	f.upsideDown = !f.upsideDown
}
