package image

import (
	goimage "image"
	"math/rand/v2"
	"testing"

	"headrace/core/media/image/raster"
)

func TestAWideRecipeHasTheSameBytesWithAndWithoutVectors(t *testing.T) {
	noise, rng := goimage.NewNRGBA64(goimage.Rect(0, 0, 61, 47)), rand.New(rand.NewPCG(1, 2))
	for i := range noise.Pix {
		noise.Pix[i] = byte(rng.IntN(256))
	}
	src := input{Data: encodePNG(t, noise)}
	for seed := range uint64(36) {
		steps := parse(t, `{"op":"decode_image","mode":%q,"dtype":"uint16"},{"op":"random_resized_crop","size":%d,"interpolation":%q}`,
			[]string{"RGB", "L", "RGBA"}[seed%3], 1+seed*3, []string{"bilinear", "bicubic"}[seed%2])
		got := run(t, steps, src, seed)
		without(&raster.UseVectors, func() { requireSame(t, run(t, steps, src, seed), got, seed) })
	}
}
