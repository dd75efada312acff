package codec

import (
	"errors"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/mem"
	"headrace/core/media/image/raster"
)

// Without this, the tests that compare our routines with the library's could be comparing the library with itself.
func TestThisLibraryTakesThePatches(t *testing.T) {
	require.Equal(t, patches{idct: true, huffman: true}, usablePatches(), "libjpeg-turbo %d", libjpegVersion)
	require.True(t, environmentWasHidden(), "libjpeg-turbo %d still calls the real getenv", libjpegVersion)
	if major := os.Getenv("HEADRACE_TEST_LIBJPEG_MAJOR"); major != "" {
		require.Equal(t, major, strconv.Itoa(libjpegVersion/1_000_000))
	}
}

func TestTheSampleShowsAPatchThatDoesNotFit(t *testing.T) {
	for name, spoil := range map[string]func(p raster.Pixels, shrink int) error{
		"an error": func(raster.Pixels, int) error { return errors.New("is a corrupt JPEG") },
		"one level at full size": func(p raster.Pixels, shrink int) error {
			if shrink == 1 {
				p.Row(p.H - 1)[0] ^= 1
			}
			return nil
		},
		"a repeated row at half size": func(p raster.Pixels, shrink int) error {
			if shrink == 2 {
				copy(p.Row(0), p.Row(3))
			}
			return nil
		},
		"no pixels at a quarter": func(p raster.Pixels, shrink int) error {
			if shrink == 4 {
				clear(p.Data)
			}
			return nil
		},
	} {
		require.False(t, decodesSampleAlike(func(d *Decoder, f *File, r raster.Rect, shrink int, own patches) (raster.Pixels, error) {
			p, err := d.decodeJPEG(f, r, shrink, own)
			require.NoError(t, err)
			if own.huffman {
				err = spoil(p, shrink)
			}
			return p, err
		}), name)
	}
}

func TestTheLibraryDecodesAloneWhenThePatchesDoNotFit(t *testing.T) {
	var f File
	require.NoError(t, f.Open(sampleJPEG, &Options{MaxPixels: 48 * 48}))
	attached := func() *Decoder {
		d := new(Decoder)
		d.Attach(new(mem.Account))
		t.Cleanup(d.Detach)
		return d
	}
	half := raster.Rect{W: 24, H: 24}
	plain, err := attached().decodeJPEG(&f, half, 2, patches{})
	require.NoError(t, err)
	patched, err := attached().Decode(&f, half, 2)
	require.NoError(t, err)
	require.Positive(t, largestDifference(plain, patched), "our inverse DCT was not called")

	defer func(was func() bool) { patchesWork = was }(patchesWork)
	patchesWork = func() bool { return false }
	d := attached()
	fallback, err := d.Decode(&f, half, 2)
	require.NoError(t, err)
	require.Zero(t, largestDifference(plain, fallback))
	require.Zero(t, *d.jpeg, "our Huffman decoder built its tables")
}

func BenchmarkCheckingThePatches(b *testing.B) {
	for b.Loop() {
		require.True(b, decodesSampleAlike((*Decoder).decodeJPEG))
	}
}
