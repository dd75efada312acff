package codec

import (
	"bytes"

	"headrace/core/media/image/raster"
)

const exifPrefix = "Exif\x00\x00"

// An orientation takes stored pixels to upright ones: transpose first, then reverse the axes.
type orientation struct{ transposed, reverseX, reverseY bool }

// orientations is indexed by the value of the EXIF tag.
var orientations = [9]orientation{
	2: {false, true, false}, 3: {false, true, true}, 4: {false, false, true},
	5: {true, false, false}, 6: {true, true, false}, 7: {true, true, true}, 8: {true, false, true},
}

// readOrientation finds the tag in the first directory of an EXIF block. A broken block means "as stored".
func readOrientation(exif []byte) orientation {
	dir := firstTIFFDirectory(bytes.TrimPrefix(exif, []byte(exifPrefix)))
	if value := dir.value(tagOrientation, 0); value < len(orientations) {
		return orientations[value]
	}
	return orientation{}
}

// Orientation tells what Decode does to the stored pixels, in this order.
func (f *File) Orientation() (transposed, mirrored, flipped bool) {
	return f.orientation.transposed, f.orientation.reverseX, f.orientation.reverseY
}

// stored maps a region of an upright image of w by h to the stored image.
func (o orientation) stored(r raster.Rect, w, h int) raster.Rect {
	if o.reverseX {
		r.X = w - r.X - r.W
	}
	if o.reverseY {
		r.Y = h - r.Y - r.H
	}
	if o.transposed {
		return raster.Rect{X: r.Y, Y: r.X, W: r.H, H: r.W}
	}
	return r
}

// apply returns an upright copy of src, which must have slack after it.
func (o orientation) apply(src raster.Pixels, into *raster.Buffer) raster.Pixels {
	n := src.Channels
	w, h, stepX, stepY, first := src.W, src.H, n, src.Stride, 0
	if o.transposed {
		w, h, stepX, stepY = h, w, stepY, stepX
	}
	if o.reverseX {
		first, stepX = first+(w-1)*stepX, -stepX
	}
	if o.reverseY {
		first, stepY = first+(h-1)*stepY, -stepY
	}
	// Every pixel moves as eight bytes, and the next overwrites the surplus; rows are padded for the last one's.
	// Strips keep a transpose's source rows in the cache.
	const strip = 64
	stride := w*n + 8
	dst := raster.Pixels{Data: into.Take(stride * h), W: w, H: h, Channels: n, Stride: stride}
	for left := 0; left < w; left += strip {
		for y := range h {
			from, to := first+y*stepY+left*stepX, y*stride+left*n
			for range min(strip, w-left) {
				*(*[8]byte)(dst.Data[to:]) = [8]byte(src.Data[from:])
				from, to = from+stepX, to+n
			}
		}
	}
	return dst
}
