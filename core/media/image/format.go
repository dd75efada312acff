package image

import "math"

// A format is a compiled normalize step: what each byte of each channel becomes.
type format struct {
	dtype       DType
	planar      bool
	channels    int      // 1 serves any number
	table       []uint32 // [channels][256] bit patterns
	scale, bias []float32
}

func newFormat(mean, std []float64, dtype DType, planar bool) *format {
	f := &format{dtype: dtype, planar: planar, channels: max(len(mean), len(std))}
	for i := range max(formatPeriod, f.channels) {
		m, s := mean[i%len(mean)], std[i%len(std)]
		f.scale = append(f.scale, float32(1/(255*s)))
		f.bias = append(f.bias, float32(-m/s))
	}
	for c := range f.channels {
		for x := range 256 {
			// The conversion rounds the product, which stops the compiler from fusing it with the sum.
			f.table = append(f.table, dtype.bits(float32(float32(x)*f.scale[c])+f.bias[c]))
		}
	}
	return f
}

// bits rounds v to the nearest value of the type, ties to even.
func (d DType) bits(v float32) uint32 {
	bits := math.Float32bits(v)
	switch d {
	case BFloat16:
		return (bits + 0x7fff + bits>>16&1) >> 16
	case Float16:
		sign, size := bits>>16&0x8000, math.Abs(float64(v))
		if size < 0x1p-14 {
			return sign | uint32(math.RoundToEven(size*0x1p24))
		}
		rebased := bits&0x7fffffff - (127-15)<<23
		return sign | min((rebased+0xfff+rebased>>13&1)>>13, 0x7c00)
	}
	return bits
}
