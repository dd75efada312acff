package image

import "headrace/core/expr"

func init() {
	register(expr.Definition{Name: "auto_augment", Op: &autoAugment{Policy: "imagenet", Fill: []int{0}}})
}

type autoAugment struct {
	inRecipe
	Policy        string              `json:"policy"`
	Interpolation string              `json:"interpolation"`
	Fill          expr.OneOrMore[int] `json:"fill"`
	expr.Draws
}

func (s *autoAugment) add(c *compiler) (action, error) {
	i, err := choose("policy", s.Policy, "imagenet", "cifar10", "svhn")
	policy := [...][]subPolicy{imageNetPolicy, cifar10Policy, svhnPolicy}[i]
	return c.augment("auto_augment", s.Interpolation, s.Fill, err, func(a *augmenter, f *frame, g *expr.Generator) error {
		for _, step := range policy[g.Below(len(policy))] {
			if !happens(g, step.p) {
				continue
			}
			if err := a.apply(f, g, usualSpace[step.name], step.magnitude, 9); err != nil {
				return err
			}
		}
		return nil
	})
}

// A subPolicy is two operations, each with its probability and a magnitude from 0 to 9.
type subPolicy [2]struct {
	name         operationName
	p, magnitude float64
}

// The policies that AutoAugment's search found (Cubuk and others, 2019), as torchvision has them.
var (
	imageNetPolicy = []subPolicy{
		{{opPosterize, 0.4, 8}, {opRotate, 0.6, 9}},
		{{opSolarize, 0.6, 5}, {opAutoContrast, 0.6, 0}},
		{{opEqualize, 0.8, 0}, {opEqualize, 0.6, 0}},
		{{opPosterize, 0.6, 7}, {opPosterize, 0.6, 6}},
		{{opEqualize, 0.4, 0}, {opSolarize, 0.2, 4}},
		{{opEqualize, 0.4, 0}, {opRotate, 0.8, 8}},
		{{opSolarize, 0.6, 3}, {opEqualize, 0.6, 0}},
		{{opPosterize, 0.8, 5}, {opEqualize, 1, 0}},
		{{opRotate, 0.2, 3}, {opSolarize, 0.6, 8}},
		{{opEqualize, 0.6, 0}, {opPosterize, 0.4, 6}},
		{{opRotate, 0.8, 8}, {opColor, 0.4, 0}},
		{{opRotate, 0.4, 9}, {opEqualize, 0.6, 0}},
		{{opEqualize, 0, 0}, {opEqualize, 0.8, 0}},
		{{opInvert, 0.6, 0}, {opEqualize, 1, 0}},
		{{opColor, 0.6, 4}, {opContrast, 1, 8}},
		{{opRotate, 0.8, 8}, {opColor, 1, 2}},
		{{opColor, 0.8, 8}, {opSolarize, 0.8, 7}},
		{{opSharpness, 0.4, 7}, {opInvert, 0.6, 0}},
		{{opShearX, 0.6, 5}, {opEqualize, 1, 0}},
		{{opColor, 0.4, 0}, {opEqualize, 0.6, 0}},
		{{opEqualize, 0.4, 0}, {opSolarize, 0.2, 4}},
		{{opSolarize, 0.6, 5}, {opAutoContrast, 0.6, 0}},
		{{opInvert, 0.6, 0}, {opEqualize, 1, 0}},
		{{opColor, 0.6, 4}, {opContrast, 1, 8}},
		{{opEqualize, 0.8, 0}, {opEqualize, 0.6, 0}},
	}
	cifar10Policy = []subPolicy{
		{{opInvert, 0.1, 0}, {opContrast, 0.2, 6}},
		{{opRotate, 0.7, 2}, {opTranslateX, 0.3, 9}},
		{{opSharpness, 0.8, 1}, {opSharpness, 0.9, 3}},
		{{opShearY, 0.5, 8}, {opTranslateY, 0.7, 9}},
		{{opAutoContrast, 0.5, 0}, {opEqualize, 0.9, 0}},
		{{opShearY, 0.2, 7}, {opPosterize, 0.3, 7}},
		{{opColor, 0.4, 3}, {opBrightness, 0.6, 7}},
		{{opSharpness, 0.3, 9}, {opBrightness, 0.7, 9}},
		{{opEqualize, 0.6, 0}, {opEqualize, 0.5, 0}},
		{{opContrast, 0.6, 7}, {opSharpness, 0.6, 5}},
		{{opColor, 0.7, 7}, {opTranslateX, 0.5, 8}},
		{{opEqualize, 0.3, 0}, {opAutoContrast, 0.4, 0}},
		{{opTranslateY, 0.4, 3}, {opSharpness, 0.2, 6}},
		{{opBrightness, 0.9, 6}, {opColor, 0.2, 8}},
		{{opSolarize, 0.5, 2}, {opInvert, 0, 0}},
		{{opEqualize, 0.2, 0}, {opAutoContrast, 0.6, 0}},
		{{opEqualize, 0.2, 0}, {opEqualize, 0.6, 0}},
		{{opColor, 0.9, 9}, {opEqualize, 0.6, 0}},
		{{opAutoContrast, 0.8, 0}, {opSolarize, 0.2, 8}},
		{{opBrightness, 0.1, 3}, {opColor, 0.7, 0}},
		{{opSolarize, 0.4, 5}, {opAutoContrast, 0.9, 0}},
		{{opTranslateY, 0.9, 9}, {opTranslateY, 0.7, 9}},
		{{opAutoContrast, 0.9, 0}, {opSolarize, 0.8, 3}},
		{{opEqualize, 0.8, 0}, {opInvert, 0.1, 0}},
		{{opTranslateY, 0.7, 9}, {opAutoContrast, 0.9, 0}},
	}
	svhnPolicy = []subPolicy{
		{{opShearX, 0.9, 4}, {opInvert, 0.2, 0}},
		{{opShearY, 0.9, 8}, {opInvert, 0.7, 0}},
		{{opEqualize, 0.6, 0}, {opSolarize, 0.6, 6}},
		{{opInvert, 0.9, 0}, {opEqualize, 0.6, 0}},
		{{opEqualize, 0.6, 0}, {opRotate, 0.9, 3}},
		{{opShearX, 0.9, 4}, {opAutoContrast, 0.8, 0}},
		{{opShearY, 0.9, 8}, {opInvert, 0.4, 0}},
		{{opShearY, 0.9, 5}, {opSolarize, 0.2, 6}},
		{{opInvert, 0.9, 0}, {opAutoContrast, 0.8, 0}},
		{{opEqualize, 0.6, 0}, {opRotate, 0.9, 3}},
		{{opShearX, 0.9, 4}, {opSolarize, 0.3, 3}},
		{{opShearY, 0.8, 8}, {opInvert, 0.7, 0}},
		{{opEqualize, 0.9, 0}, {opTranslateY, 0.6, 6}},
		{{opInvert, 0.9, 0}, {opEqualize, 0.6, 0}},
		{{opContrast, 0.3, 3}, {opRotate, 0.8, 4}},
		{{opInvert, 0.8, 0}, {opTranslateY, 0, 2}},
		{{opShearY, 0.7, 6}, {opSolarize, 0.4, 8}},
		{{opInvert, 0.6, 0}, {opRotate, 0.8, 4}},
		{{opShearY, 0.3, 7}, {opTranslateX, 0.9, 3}},
		{{opShearX, 0.1, 6}, {opInvert, 0.6, 0}},
		{{opSolarize, 0.7, 2}, {opTranslateY, 0.6, 7}},
		{{opShearY, 0.8, 4}, {opInvert, 0.8, 0}},
		{{opShearX, 0.7, 9}, {opTranslateY, 0.8, 3}},
		{{opShearY, 0.8, 5}, {opAutoContrast, 0.7, 0}},
		{{opShearX, 0.7, 2}, {opInvert, 0.1, 0}},
	}
)
