package codec

import (
	_ "embed"
	"sync"

	"headrace/arrowio/mem"
	"headrace/core/media/image/raster"
)

// patches says which of libjpeg-turbo's routines are replaced with ours. Each is a function pointer in one of the
// library's private structs, so two guards come first:
//
//  1. The headers must be those of 2.x or 3.x, whose structs we know.
//  2. The library that is loaded, which may be another release, must decode a sample alike with and without them.
//
// If either fails, the library's own routines decode every image.
type patches struct {
	idct    bool // jpeg_idct.c
	huffman bool // jpeg_huffman.c, which needs idct
}

// UseOwnHuffman is turned off by tests, to compare our Huffman decoder with libjpeg's.
var UseOwnHuffman = true

// The check waits for the first JPEG, so a program that decodes none pays nothing.
var patchesWork = sync.OnceValue(func() bool {
	return libjpegVersion < 4_000_000 && decodesSampleAlike((*Decoder).decodeJPEG)
})

func usablePatches() patches {
	work := patchesWork()
	return patches{idct: work, huffman: work && UseOwnHuffman}
}

// sampleJPEG is a smooth pattern under a little noise: 48 by 48 pixels, baseline, 4:2:0, with restart markers.
//
//go:embed jpeg_sample.jpg
var sampleJPEG []byte

// Our inverse DCTs shrink with another filter than the library's. On the sample they differ by at most this.
const idctTolerance = 8

type jpegDecodeFunc func(d *Decoder, f *File, r raster.Rect, shrink int, own patches) (raster.Pixels, error)

// decodesSampleAlike decodes a region that starts in the second row of blocks, so that rows are skipped too.
func decodesSampleAlike(decode jpegDecodeFunc) bool {
	var f File
	if f.openAsJPEG(sampleJPEG, RGB) != nil {
		return false
	}
	var patched, plain Decoder
	for _, d := range []*Decoder{&patched, &plain} {
		d.Attach(new(mem.Account))
		defer d.Detach()
	}
	for _, c := range []struct{ shrink, tolerance int }{{1, 0}, {2, idctTolerance}, {4, idctTolerance}} {
		r := raster.Rect{X: 20 / c.shrink, Y: 20 / c.shrink, W: 24 / c.shrink, H: 24 / c.shrink}
		got, patchedErr := decode(&patched, &f, r, c.shrink, patches{idct: true, huffman: true})
		want, plainErr := decode(&plain, &f, r, c.shrink, patches{})
		if patchedErr != nil || plainErr != nil || largestDifference(got, want) > c.tolerance {
			return false
		}
	}
	return true
}

func largestDifference(a, b raster.Pixels) int {
	var largest byte
	for y := range a.H {
		other := b.Row(y)
		for i, v := range a.Row(y) {
			largest = max(largest, max(v, other[i])-min(v, other[i]))
		}
	}
	return int(largest)
}
