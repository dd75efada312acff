package mix

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/media/image/raster"
)

func TestVectorAndScalarKernelsGiveTheSameBytes(t *testing.T) {
	if !raster.UseVectors {
		t.Skip("this processor runs only the scalar kernels")
	}
	defer func() { raster.UseVectors = true }()
	r := rand.New(rand.NewPCG(1, 2))
	for kind := range dtypes {
		vector := make([]byte, 3*(stripBytes+1000))
		for i := range vector {
			if vector[i] = byte(r.Uint32()); kind != column.Uint8 {
				vector[i] &^= 0x40 // No value is NaN, whose bits a sum need not keep.
			}
		}
		scalar := slices.Clone(vector)
		raster.UseVectors = true
		Batch{vector, kind, 3, Previous}.Blend(0.3)
		raster.UseVectors = false
		Batch{scalar, kind, 3, Previous}.Blend(0.3)
		assert.True(t, slices.Equal(vector, scalar), kind)
	}
}

func TestBytesAreRoundedToNearest(t *testing.T) {
	for _, weight := range []float64{0, 1e-9, 0.3, 0.5, 0.999999} {
		data, worst := make([]byte, 2<<16), 0.0
		for i := range 1 << 16 {
			data[i], data[1<<16+i] = byte(i>>8), byte(i)
		}
		Batch{data, column.Uint8, 2, Opposite}.Blend(weight)
		for i := range 1 << 16 {
			worst = max(worst, math.Abs(float64(data[i])-float64(i>>8)*weight-float64(i&255)*(1-weight)))
		}
		assert.Less(t, worst, 0.51, weight)
	}
}

func TestWeightsHaveTheBetaDistributionsMoments(t *testing.T) {
	const n = 20_000
	g := expr.Generator(1)
	for _, alpha := range []float64{1e-6, 0.2, 0.8, 1, 7} {
		var sum, squares float64
		for range n {
			weight := DrawWeight(&g, alpha)
			sum, squares = sum+weight, squares+(weight-0.5)*(weight-0.5)
		}
		assert.InDelta(t, 0.5, sum/n, 0.01, alpha)
		assert.InEpsilon(t, 1/(8*alpha+4), squares/n, 0.03, alpha)
	}
}

func BenchmarkBlend(b *testing.B) {
	for kind := range dtypes {
		b.Run(kind.String(), func(b *testing.B) {
			batch := Batch{make([]byte, 64*3*224*224*kind.Width()), kind, 64, Previous}
			b.SetBytes(int64(len(batch.Data)))
			for b.Loop() {
				batch.Blend(0.3)
			}
		})
	}
}
