package codec

import (
	"bytes"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/mem"
	"headrace/core/media/image/raster"
)

// baselineFiles has each sampling that the fast path takes, and scans that strain its lanes.
func baselineFiles(t *testing.T) map[string][]byte {
	if !raster.UseAVX512() {
		t.Skip("this processor lacks AVX-512")
	}
	root, err := exec.Command("go", "env", "GOROOT").Output() // A binary built with -trimpath does not know it.
	require.NoError(t, err)
	files := map[string][]byte{}
	for _, name := range []string{"001", "001.q50.444", "001.q50.422", "001.q50.420", "005.gray"} {
		data, err := os.ReadFile(filepath.Join(string(bytes.TrimSpace(root)), "src/image/testdata/video-"+name+".jpeg"))
		if os.IsNotExist(err) {
			t.Skip("this Go installation has no image test data")
		}
		require.NoError(t, err)
		files[name] = data
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for name, level := range map[string]func(i int) int{
		"the longest symbols, in several rounds":   func(int) int { return 255 * rng.IntN(2) },
		"flat, where a lane never finds its place": func(int) int { return 255 },
		"flat above noise":                         func(i int) int { return rng.IntN(1 + i/400_000*80) },
	} {
		picture := image.NewRGBA(image.Rect(0, 0, 413, 301))
		for i := range picture.Pix {
			picture.Pix[i] = byte(level(i))
		}
		var file bytes.Buffer
		require.NoError(t, jpeg.Encode(&file, picture, &jpeg.Options{Quality: 100}))
		files[name] = file.Bytes()
	}
	return files
}

// decodeBothWays requires that the fast path gives a random region as the library does, and reports whether it took it.
func decodeBothWays(t *testing.T, name string, data []byte, shrink int, rng *rand.Rand) bool {
	var f File
	if f.Open(data, &Options{MaxPixels: 1 << 20}) != nil {
		return false
	}
	var fast, plain Decoder
	for _, d := range []*Decoder{&fast, &plain} {
		d.Attach(new(mem.Account))
		defer d.Detach()
	}
	// Half of the edges are the image's.
	interval := func(size int) (from, length int) {
		from = rng.IntN(size) * rng.IntN(2)
		return from, size - from - rng.IntN(size-from)*rng.IntN(2)
	}
	var r raster.Rect
	r.X, r.W = interval(raster.CeilDiv(f.w, shrink))
	r.Y, r.H = interval(raster.CeilDiv(f.h, shrink))
	got, err := fast.Decode(&f, r, shrink)
	if err != nil || !fast.jpeg.was_baseline {
		return false
	}
	want, err := plain.decodeJPEG(&f, r, shrink, patches{idct: true})
	require.NoError(t, err, "%s: %v at 1/%d", name, r, shrink)
	require.Zero(t, largestDifference(got, want), "%s: %v at 1/%d", name, r, shrink)
	return true
}

func TestTheBaselineDecoderGivesLibjpegsBytes(t *testing.T) {
	for name, data := range baselineFiles(t) {
		rng := rand.New(rand.NewPCG(3, uint64(len(data))))
		for i := range 30 {
			shrink := []int{1, 1, 1, 2, 4, 8}[i%6]
			suits := name != "001.q50.422" || shrink == 1
			require.Equal(t, suits, decodeBothWays(t, name, data, shrink, rng), "%s at 1/%d", name, shrink)
		}
	}
}

func TestTheBaselineDecoderTakesNoDamageThatLibjpegRefuses(t *testing.T) {
	taken, declined := 0, 0
	for name, whole := range baselineFiles(t) {
		rng := rand.New(rand.NewPCG(4, uint64(len(whole))))
		for i := range 60 {
			data, end := slices.Clone(whole), len(whole)-2
			switch i % 3 {
			case 0:
				data[rng.IntN(600)] ^= 1 << rng.IntN(8)
			case 1:
				data[rng.IntN(end)] ^= 1 << rng.IntN(8)
			case 2:
				data = slices.Delete(data, end-1-rng.IntN(1<<rng.IntN(10)), end)
			}
			if decodeBothWays(t, name, data, 1, rng) {
				taken++
			} else {
				declined++
			}
		}
	}
	require.Greater(t, min(taken, declined), 50)
}
