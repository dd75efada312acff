package image

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/core/expr"
)

func init() {
	register(expr.Definition{Name: "normalize", Op: &normalize{Layout: "HWC", DType: "float32"}})
}

type normalize struct {
	inRecipe
	Mean   expr.OneOrMore[float64] `json:"mean" expr:"required"` // one value, or one for each channel
	Std    expr.OneOrMore[float64] `json:"std" expr:"required"`
	Layout string                  `json:"layout"`
	DType  string                  `json:"dtype"`
}

func (s *normalize) add(c *compiler) (action, error) {
	mean, std := s.Mean, s.Std
	if len(mean) == 0 {
		mean = []float64{0}
	}
	if len(std) == 0 {
		std = []float64{1}
	}
	layout, layoutErr := choose("layout", s.Layout, "HWC", "CHW")
	dtype, dtypeErr := choose("dtype", s.DType, "float32", "float16", "bfloat16")
	if err := cmp.Or(layoutErr, dtypeErr, c.perChannel("mean", len(mean)), c.perChannel("std", len(std))); err != nil {
		return nil, err
	}
	c.dtype = []column.Kind{column.Float32, column.Float16, column.BFloat16}[dtype]
	c.format = newFormat(mean, std, c.white(), c.dtype, layout == 1)
	for _, v := range slices.Concat(c.format.scale, c.format.bias) {
		if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
			return nil, fmt.Errorf("mean must be finite and std must not be 0, but they are %v and %v", mean, std)
		}
	}
	return nil, nil
}

// A format is a compiled normalize step: what each level of each channel becomes.
type format struct {
	dtype       column.Kind
	planar      bool
	channels    int      // 1 serves any number
	table       []uint32 // [channels][level] bit patterns
	scale, bias []float32
}

func newFormat(mean, std []float64, white int, dtype column.Kind, planar bool) *format {
	f := &format{dtype: dtype, planar: planar, channels: max(len(mean), len(std))}
	for i := range max(formatPeriod, f.channels) {
		m, s := mean[i%len(mean)], std[i%len(std)]
		f.scale = append(f.scale, float32(1/(float64(white)*s)))
		f.bias = append(f.bias, float32(-m/s))
	}
	for c := range f.channels {
		for x := range white + 1 {
			// The conversion rounds the product, which stops the compiler from fusing it with the sum.
			f.table = append(f.table, floatBits(dtype, float32(float32(x)*f.scale[c])+f.bias[c]))
		}
	}
	return f
}

// floatBits rounds v to the nearest value of kind d, ties to even.
func floatBits(d column.Kind, v float32) uint32 {
	bits := math.Float32bits(v)
	switch d {
	case column.BFloat16:
		return (bits + 0x7fff + bits>>16&1) >> 16
	case column.Float16:
		sign, size := bits>>16&0x8000, math.Abs(float64(v))
		if size < 0x1p-14 {
			return sign | uint32(math.RoundToEven(size*0x1p24))
		}
		rebased := bits&0x7fffffff - (127-15)<<23
		return sign | min((rebased+0xfff+rebased>>13&1)>>13, 0x7c00)
	}
	return bits
}
