package image

import (
	"math/rand/v2"
	"testing"

	"headrace/core/media/image/codec"
	"headrace/core/media/image/raster"
)

// A code's tables for skipping are built when it is met again, so each file is decoded several times. Black and
// white noise fills blocks to their last coefficient, where a run of symbols must not read on into the next.
func TestEveryScaleInTheDCTGivesTheSameBytesOnEveryPath(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for _, quality := range []int{1, 30, 75, 95, 100} {
		for _, grain := range []float64{0, 10, 300} {
			src := input{Data: encodeJPEG(t, scene(333, 250, grain), quality)}
			for _, size := range []int{100, 40, 18, 5} {
				steps := parse(t, decode+`,{"op":"random_crop","size":170},{"op":"resize","size":%d}`, size)
				draw := rng.Uint64()
				got := run(t, steps, src, draw)
				without(&codec.UseOwnHuffman, func() { requireSame(t, run(t, steps, src, draw), got, quality, grain, size) })
				without(&raster.UseVectors, func() { requireSame(t, run(t, steps, src, draw), got, quality, grain, size) })
			}
		}
	}
}
