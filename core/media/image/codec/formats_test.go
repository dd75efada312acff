package codec

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/mem"
	"headrace/core/media/image/raster"
)

func savedFiles(t testing.TB) map[string][]byte {
	names, err := filepath.Glob("testdata/*_*.*")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	files := map[string][]byte{}
	for _, name := range names {
		files[name], err = os.ReadFile(name)
		require.NoError(t, err)
	}
	return files
}

// dense copies pixels out of a decoder's memory.
func dense(p raster.Pixels) raster.Pixels {
	out := raster.Pixels{W: p.W, H: p.H, Channels: p.Channels, Stride: p.W * p.Channels}
	for y := range p.H {
		out.Data = append(out.Data, p.Row(y)...)
	}
	return out
}

// decodeWith decodes a region of the file, or all of it if none is given.
func decodeWith(d *Decoder, data []byte, options Options, region ...raster.Rect) (raster.Pixels, error) {
	var f File
	options.MaxPixels = 1 << 18
	if err := f.Open(slices.Clip(data), &options); err != nil {
		return raster.Pixels{}, err
	}
	w, h := f.Size()
	d.Attach(new(mem.Account))
	defer d.Detach()
	p, err := d.Decode(&f, append(region, raster.Rect{W: w, H: h})[0], 1)
	return dense(p), err
}

func TestARegionEqualsThatPartOfTheWholeImage(t *testing.T) {
	var d Decoder
	for name, data := range savedFiles(t) {
		rng := rand.New(rand.NewPCG(1, uint64(len(data))))
		for _, options := range []Options{{Mode: RGB}, {Mode: L}, {Mode: RGBA}, {Mode: RGBA, Wide: true}} {
			whole, err := decodeWith(&d, data, options)
			require.NoError(t, err, name)
			for range 20 {
				w, h := 1+rng.IntN(whole.W>>rng.IntN(3)), 1+rng.IntN(whole.H)
				r := raster.Rect{X: rng.IntN(whole.W - w + 1), Y: rng.IntN(whole.H - h + 1), W: w, H: h}
				got, err := decodeWith(&d, data, options, r)
				require.NoError(t, err, name)
				require.Equal(t, dense(whole.Crop(r)), got, "%s %+v %+v", name, options, r)
			}
		}
	}
}

func TestAFileThatIsCutGivesAnErrorOrAllItsPixels(t *testing.T) {
	var d Decoder
	for name, data := range savedFiles(t) {
		whole, _ := decodeWith(&d, data, Options{Mode: RGBA})
		if bytes.HasPrefix(data, []byte("P2")) {
			data = data[:len(data)-4] // Nothing shows a cut within the last number.
		}
		for n := len(data) - 1; n > 0; n -= 1 + (len(data)-n)/50 {
			if got, err := decodeWith(&d, data[:n], Options{Mode: RGBA}); err == nil {
				require.Equal(t, whole, got, "%s, cut at %d of %d", name, n, len(data))
			} else if n > 20 {
				require.ErrorContains(t, err, "truncated", "%s, cut at %d", name, n)
			}
		}
	}
}

// requireRepeatable decodes with two decoders whose scratch memory holds different things.
func requireRepeatable(t *testing.T, decoders *[2]Decoder, data []byte, choice uint8) {
	options := Options{Mode: Mode(choice % 4), Upright: true, Wide: choice&4 != 0}
	for _, b := range decoders[1].buffers() {
		b.Attach(new(mem.Account))
		copy(b.Take(4096), bytes.Repeat([]byte{choice | 1}, 4096))
		b.Detach()
	}
	first, firstErr := decodeWith(&decoders[0], data, options)
	second, secondErr := decodeWith(&decoders[1], data, options)
	require.Equal(t, firstErr, secondErr)
	require.True(t, bytes.Equal(first.Data, second.Data))
}

func TestDamageGivesAnErrorOrPixelsThatDependOnTheFileAlone(t *testing.T) {
	var decoders [2]Decoder
	for _, data := range savedFiles(t) {
		rng := rand.New(rand.NewPCG(2, uint64(len(data))))
		for range 150 {
			damaged := slices.Clone(data)
			for range 1 + rng.IntN(3) {
				// Headers lie near one end or the other.
				at := rng.IntN(len(data)) >> rng.IntN(6)
				if rng.IntN(2) == 0 {
					at = len(data) - 1 - at
				}
				damaged[at] = byte(rng.IntN(256) >> rng.IntN(8))
			}
			requireRepeatable(t, &decoders, damaged, uint8(rng.IntN(256)))
		}
	}
}

func FuzzFormats(f *testing.F) {
	for _, data := range savedFiles(f) {
		f.Add(data, uint8(len(data)))
	}
	var decoders [2]Decoder
	f.Fuzz(func(t *testing.T, data []byte, choice uint8) { requireRepeatable(t, &decoders, data, choice) })
}
