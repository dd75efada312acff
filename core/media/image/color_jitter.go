package image

import (
	"cmp"
	"fmt"
	"math"

	"headrace/core/expr"
)

func init() {
	none := []float64{0}
	register(expr.Definition{Name: "color_jitter", Op: &colorJitter{Brightness: none, Contrast: none, Saturation: none, Hue: none}})
}

// Each argument of colorJitter is an amount or (min, max), as in torchvision.
type colorJitter struct {
	inRecipe
	Brightness expr.OneOrMore[float64] `json:"brightness"`
	Contrast   expr.OneOrMore[float64] `json:"contrast"`
	Saturation expr.OneOrMore[float64] `json:"saturation"`
	Hue        expr.OneOrMore[float64] `json:"hue"`
	expr.Draws
}

// The adjustments, numbered as in native.h.
const (
	brightness = iota
	contrast
	saturation
	hue
)

// maxFactor keeps the kernels' products within 32 bits. Any larger factor saturates every pixel just the same.
const maxFactor = 256

// jitterRange reads an amount around centre, or (min, max). Either must stay within lo and hi.
func jitterRange(argument string, given []float64, centre, lo, hi float64) ([2]float64, error) {
	switch {
	case len(given) == 1 && given[0] >= 0 && centre+given[0] <= hi:
		return [2]float64{max(centre-given[0], lo), centre + given[0]}, nil
	case len(given) == 2 && lo <= given[0] && given[0] <= given[1] && given[1] <= hi:
		return [2]float64(given), nil
	}
	return [2]float64{}, fmt.Errorf("%s must be an amount from 0 to %v, or (min, max) between %v and %v, not %v",
		argument, hi-centre, lo, hi, given)
}

func (s *colorJitter) add(c *compiler) (action, error) {
	var ranges [4][2]float64
	var errs [4]error
	ranges[brightness], errs[brightness] = jitterRange("brightness", s.Brightness, 1, 0, maxFactor)
	ranges[contrast], errs[contrast] = jitterRange("contrast", s.Contrast, 1, 0, maxFactor)
	ranges[saturation], errs[saturation] = jitterRange("saturation", s.Saturation, 1, 0, maxFactor)
	ranges[hue], errs[hue] = jitterRange("hue", s.Hue, 0, -0.5, 0.5)
	return c.onColours("color_jitter", cmp.Or(errs[:]...), func(f *frame, g expr.Generator) error {
		if err := f.settle(); err != nil {
			return err
		}
		order := [4]int{brightness, contrast, saturation, hue}
		for i := len(order) - 1; i > 0; i-- {
			j := g.Below(i + 1)
			order[i], order[j] = order[j], order[i]
		}
		neutral := [4]int{jitterOne, jitterOne, jitterOne, 0}
		for _, kind := range order {
			if factor := int(math.Round(g.Uniform(ranges[kind][0], ranges[kind][1]) * jitterOne)); factor != neutral[kind] {
				adjust(f.source, kind, factor)
			}
		}
		return nil
	})
}
