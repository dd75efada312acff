package codec

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/mem"
	"headrace/core/media/image/codec/vp8"
	"headrace/core/media/image/raster"
)

// TestOurVP8DecoderAgreesWithLibwebp also takes the files that the glob HEADRACE_TEST_WEBPS matches.
func TestOurVP8DecoderAgreesWithLibwebp(t *testing.T) {
	if !raster.UseAVX2() {
		t.Skip("this processor has only libwebp")
	}
	names, _ := filepath.Glob("testdata/*_lossy*.webp")
	require.NotEmpty(t, names)
	more, _ := filepath.Glob(os.Getenv("HEADRACE_TEST_WEBPS"))
	var d Decoder
	d.Attach(new(mem.Account))
	defer d.Detach()
	for _, name := range append(names, more...) {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		var f File
		require.NoError(t, f.Open(data, &Options{MaxPixels: 1 << 24}), name)
		r := f.webp.frame
		want, got := d.decoded.TakePixels(r.W, r.H, 3), d.converted.TakePixels(r.W, r.H, 3)
		require.True(t, d.decodeWithLibwebp(&f.webp, r, want), name)
		rng := rand.New(rand.NewPCG(1, uint64(len(data))))
		for range 30 {
			got.W, got.H, got.Stride = r.W, r.H, 3*r.W
			require.True(t, vp8.Decode(f.webp.body, f.w, f.h, r, got, &d.rows), name)
			require.Zero(t, largestDifference(got, want.Crop(r)), "%s %+v", name, r)
			r.W, r.H = 1+rng.IntN(f.w), 1+rng.IntN(f.h)
			r.X, r.Y = rng.IntN(f.w-r.W+1)&^1, rng.IntN(f.h-r.H+1)
		}
	}
}
