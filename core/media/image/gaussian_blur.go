package image

import (
	"fmt"
	"slices"

	"headrace/core/expr"
	"headrace/core/media/image/imgproc"
	"headrace/core/media/image/raster"
)

func init() {
	register(expr.Definition{Name: "gaussian_blur", Op: &gaussianBlur{Sigma: []float64{0.1, 2}}})
}

type gaussianBlur struct {
	inRecipe
	KernelSize expr.OneOrMore[int]     `json:"kernel_size" expr:"required"` // (width, height), as in torchvision
	Sigma      expr.OneOrMore[float64] `json:"sigma"`
	expr.Draws
}

func (s *gaussianBlur) add(c *compiler) (action, error) {
	sizes, bounds := s.KernelSize, s.Sigma
	unfit := func(size int) bool { return size%2 != 1 || size > imgproc.MaxKernelSize }
	if len(sizes) < 1 || len(sizes) > 2 || slices.ContainsFunc(sizes, unfit) {
		return nil, fmt.Errorf("kernel_size must be an odd number from 1 to %d, or two, not %v", imgproc.MaxKernelSize, sizes)
	}
	if len(bounds) == 1 {
		bounds = []float64{bounds[0], bounds[0]}
	}
	sigmas, err := positiveInterval("sigma", bounds)
	if err != nil || c.isMask() {
		return nil, err
	}
	return func(f *frame, g expr.Generator) error {
		sigma := g.Uniform(sigmas[0], sigmas[1])
		return f.convolve(func(src, dst raster.Pixels) {
			imgproc.Blur(src, dst, sizes[0], sizes[len(sizes)-1], sigma, &f.work.rows)
		})
	}, nil
}
