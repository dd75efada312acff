package image

import (
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/core/expr"
)

func init() { register(expr.Definition{Name: "with_probability", Op: &withProbability{Steps: 1}}) }

// withProbability applies the steps before it to some images only. With those steps it counts as one.
type withProbability struct {
	inRecipe
	P     float64 `json:"p" expr:"required"`
	Steps int     `json:"steps"`
	expr.Draws
}

func checkProbability(p float64) error {
	if p < 0 || p > 1 {
		return fmt.Errorf("p must be from 0 to 1, not %v", p)
	}
	return nil
}

// happens draws true with the probability p.
func happens(g *expr.Generator, p float64) bool { return g.Uniform(0, 1) < p }

// A stepStart is how far a compiler had come when it met a step.
type stepStart struct{ actions, h, w int }

// noteStart is called before each step is added. Decoding and normalising change the type, so no image can skip them.
func (c *compiler) noteStart(n *expr.Node) {
	switch n.Op.(type) {
	case *withProbability:
	case *decodeImage, *normalize:
		c.starts = nil
	default:
		c.starts = append(c.starts, stepStart{len(c.actions), c.h, c.w})
	}
}

// Check implements expr.Checker. The step means nothing alone, so it is not compiled alone as the others are.
func (s *withProbability) Check(n *expr.Node) error {
	err := checkProbability(s.P)
	if s.Steps < 1 {
		err = fmt.Errorf("steps must be at least 1, not %d", s.Steps)
	} else if !isStep(n.Operands[0]) {
		err = errors.New("it must come straight after an image step, as in color_jitter(0.4).with_probability(0.8)")
	}
	if err != nil {
		return n.Blame(err)
	}
	return nil
}

func (*withProbability) followsNormalize() {}

// add puts the draw before the actions that it governs, so what is skipped is never computed.
func (s *withProbability) add(c *compiler) (action, error) {
	first := len(c.starts) - s.Steps
	if first < 0 {
		return nil, fmt.Errorf("steps is %d, but %d of the steps before it can be skipped; decode_image and normalize cannot, "+
			"and steps that already have a probability count as one", s.Steps, len(c.starts))
	}
	start := c.starts[first]
	c.starts = c.starts[:first+1]
	if c.h != start.h {
		c.h = column.Unknown
	}
	if c.w != start.w {
		c.w = column.Unknown
	}
	governed := c.actions[start.actions:]
	for i, act := range governed {
		governed[i] = skippable(act)
	}
	count := len(governed)
	c.draws = slices.Insert(c.draws, start.actions, &s.Draws)
	c.actions = slices.Insert(c.actions, start.actions, func(f *frame, g expr.Generator) error {
		if !happens(&g, s.P) {
			f.skips = count
		}
		return nil
	})
	return nil, nil
}

func skippable(act action) action {
	return func(f *frame, g expr.Generator) error {
		if f.skips > 0 {
			f.skips--
			return nil
		}
		return act(f, g)
	}
}
