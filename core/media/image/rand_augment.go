package image

import (
	"cmp"
	"fmt"
	"math"

	"headrace/core/expr"
)

func init() {
	register(expr.Definition{Name: "rand_augment", Op: &randAugment{
		NumOps: 2, Magnitude: 9, Bins: defaultBins, Fill: []int{0}, Policy: "torchvision",
	}})
	register(expr.Definition{Name: "trivial_augment", Op: &trivialAugment{Bins: defaultBins, Fill: []int{0}}})
}

const (
	defaultBins = 31
	mostOps     = 100
)

type randAugment struct {
	inRecipe
	NumOps        int                 `json:"num_ops"`
	Magnitude     float64             `json:"magnitude"`
	Bins          int                 `json:"num_magnitude_bins"`
	Interpolation string              `json:"interpolation"`
	Fill          expr.OneOrMore[int] `json:"fill"`
	MagnitudeStd  float64             `json:"magnitude_std"`
	Policy        string              `json:"policy"`
	expr.Draws
}

// A randPolicy is one library's RandAugment.
type randPolicy struct {
	*space
	first, last operationName // of those that it picks from
	p           float64       // that one which is picked applies
	top         float64       // the greatest magnitude, or 0 if num_magnitude_bins says
}

var randPolicies = [...]randPolicy{
	{usualSpace, opIdentity, opEqualize, 1, 0},
	{timmSpace(false), opShearX, opSolarizeAdd, 0.5, 10},
	{timmSpace(true), opShearX, opSolarizeAdd, 0.5, 10},
}

func (p *randPolicy) pick(g *expr.Generator) operation {
	return p.space[p.first+operationName(g.Below(int(p.last-p.first)+1))]
}

func (s *randAugment) add(c *compiler) (action, error) {
	i, err := choose("policy", s.Policy, "torchvision", "timm", "timm_increasing")
	policy := randPolicies[i]
	top := cmp.Or(policy.top, float64(s.Bins-1))
	switch err = cmp.Or(err, checkBins(s.Bins)); {
	case err != nil:
	case policy.top != 0 && s.Bins != defaultBins:
		err = fmt.Errorf("timm's magnitudes go from 0 to %v, so leave num_magnitude_bins out", top)
	case s.NumOps < 0 || s.NumOps > mostOps:
		err = fmt.Errorf("num_ops must be from 0 to %d, not %d", mostOps, s.NumOps)
	case s.Magnitude < 0 || s.Magnitude > top:
		err = fmt.Errorf("magnitude must be from 0 to %v, not %v", top, s.Magnitude)
	case s.MagnitudeStd < 0:
		err = fmt.Errorf("magnitude_std must not be negative, as %v is", s.MagnitudeStd)
	}
	return c.augment("rand_augment", s.Interpolation, s.Fill, err, func(a *augmenter, f *frame, g *expr.Generator) error {
		for range s.NumOps {
			op, level := policy.pick(g), s.Magnitude
			if !happens(g, policy.p) {
				continue
			}
			if s.MagnitudeStd > 0 {
				level += float64(s.MagnitudeStd * normalQuantile(g.Uniform(0, 1)))
			}
			if err := a.apply(f, g, op, max(0, min(level, top)), top); err != nil {
				return err
			}
		}
		return nil
	})
}

// normalQuantile is the value below which the standard normal distribution has the probability p.
func normalQuantile(p float64) float64 { return math.Sqrt2 * math.Erfinv(2*p-1) }

func checkBins(n int) error {
	if n < 2 {
		return fmt.Errorf("num_magnitude_bins must be at least 2, not %d", n)
	}
	return nil
}

// trivialAugment is torchvision's TrivialAugmentWide: one operation, at any magnitude.
type trivialAugment struct {
	inRecipe
	Bins          int                 `json:"num_magnitude_bins"`
	Interpolation string              `json:"interpolation"`
	Fill          expr.OneOrMore[int] `json:"fill"`
	expr.Draws
}

func (s *trivialAugment) add(c *compiler) (action, error) {
	policy := randPolicy{space: wideSpace, first: opIdentity, last: opEqualize}
	return c.augment("trivial_augment", s.Interpolation, s.Fill, checkBins(s.Bins), func(a *augmenter, f *frame, g *expr.Generator) error {
		op := policy.pick(g)
		return a.apply(f, g, op, float64(g.Below(s.Bins)), float64(s.Bins-1))
	})
}
