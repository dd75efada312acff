package geometry

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/core/media/image/raster"
)

func randomTrail(r *rand.Rand, w, h int) (t Trail) {
	t.Begin(w, h)
	for range r.IntN(6) {
		w, h = t.Size()
		switch newW, newH := 1+r.IntN(50), 1+r.IntN(50); r.IntN(5) {
		case 0:
			t.Crop(r.IntN(w+5)-10, r.IntN(h+5)-10, newW, newH)
		case 1:
			t.Resize(newW, newH)
		case 2:
			t.Mirror()
		case 3:
			t.FlipVertically()
		case 4:
			sin, cos := math.Sincos(r.Float64())
			t.Warp(Matrix{2 * cos, sin, -5, -sin, cos / 2, 9}, newW, newH)
		}
	}
	return t
}

// moved applies one move at a time to a whole mask, in which 0 is padding.
func moved(t Trail, mask []byte) []byte {
	for i := 1; i < len(t); i++ {
		s := NewSampler(Trail{{begin, t[i-1].w, t[i-1].h, Matrix{1, 0, 0, 0, 1, 0}}, t[i]})
		next := make([]byte, s.Pixels())
		s.Sample(next, raster.Pixels{Data: mask, W: t[i-1].w, H: t[i-1].h, Channels: 1, Stride: t[i-1].w}, raster.Rect{W: t[i-1].w, H: t[i-1].h})
		mask = next
	}
	return mask
}

func TestSamplingAnObjectAlongATrailEqualsMovingItsWholeMaskStepByStep(t *testing.T) {
	const w, h = 30, 20
	r, seen := rand.New(rand.NewPCG(1, 2)), 0
	for range 3000 {
		known := raster.Rect{X: r.IntN(w - 9), Y: r.IntN(h - 9), W: r.IntN(10), H: r.IntN(10)}
		mask := raster.Pixels{Data: make([]byte, w*h), W: w, H: h, Channels: 1, Stride: w}
		for y := range known.H {
			for x := range known.W {
				mask.Crop(known).Row(y)[x] = byte(1 + r.IntN(255))
			}
		}
		trail := randomTrail(r, w, h)
		s := NewSampler(trail)
		got := make([]byte, s.Pixels())
		s.Sample(got, mask.Crop(known), known)
		require.Equal(t, moved(trail, mask.Data), got, "%v of %v", trail, known)
		seen += min(len(bytes.Trim(got, "\x00")), 1)
	}
	require.Greater(t, seen, 1000)
}
