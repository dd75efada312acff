// Package codec decodes regions of image files.
//
// File.Open checks a file's structure from end to end, and reads no pixels. Decoder.Decode then does only the work
// that a region needs. The text of every error completes the phrase `field "jpg" ...`.
//
// libjpeg-turbo decodes JPEGs, with the patches that jpeg_patches.go describes, unless the fast path of jpeg_baseline.h
// takes them. libwebp decodes WebP, with the fast path of package vp8. The PNG decoder is our own.
// The rarer formats are rows of samples, which Go's libraries decompress and a converter reads.
package codec

import (
	"fmt"

	"headrace/core/media/image/raster"
)

// A Mode says which channels a file is decoded to.
type Mode int

// The modes, which are named as in Pillow.
const (
	RGB Mode = iota
	L
	RGBA
	Index // the stored values of a palette or grey image
)

// Channels is the number of bytes in a pixel.
func (m Mode) Channels() int { return [...]int{RGB: 3, L: 1, RGBA: 4, Index: 1}[m] }

// Options holds the arguments of decode_image.
type Options struct {
	Mode      Mode
	Upright   bool // apply the EXIF orientation
	Wide      bool // give each sample 16 bits
	MaxPixels int
}

// maxSide keeps the product of a file's sides, and of its bytes a pixel, far from overflow.
const maxSide = 1 << 24

// A File is an encoded image whose structure has been checked from end to end, and whose pixels are unread.
type File struct {
	format      *format
	data        []byte // the part that its decoder reads
	size        int    // of the whole file
	w, h        int    // as stored
	mode        Mode
	wide        bool
	exif        []byte
	orientation orientation
	layout

	// The header of its own format is set.
	jpeg jpegHeader
	png  pngHeader
	webp webpHeader
	gif  gifHeader
	bmp  bmpHeader
	pnm  pnmHeader
	tiff *tiffHeader
}

// Open checks data, which must not change while f is in use. It goes by the content, never by a name.
func (f *File) Open(data []byte, options *Options) (err error) {
	*f = File{data: data, size: len(data), mode: options.Mode, wide: options.Wide}
	if f.format, err = recognise(data); err != nil {
		return err
	}
	if err := f.format.open(f); err != nil {
		return err
	}
	if f.mode == Index && f.samples > 2 {
		return fmt.Errorf(`is a colour %s, but mode="index" needs a palette or grey image (use mode="RGB")`, f.format.name)
	}
	if f.w*f.h > options.MaxPixels {
		return fmt.Errorf("is %s high and %s wide, over the limit of %s pixels (raise max_pixels in decode_image "+
			"if the file is trusted)", raster.Grouped(f.h), raster.Grouped(f.w), raster.Grouped(options.MaxPixels))
	}
	if options.Upright && f.exif != nil {
		f.orientation = readOrientation(f.exif)
	}
	return nil
}

// setSize takes the size from a header.
func (f *File) setSize(w, h int) error {
	if min(w, h) < 1 || max(w, h) > maxSide {
		return f.corrupt(fmt.Sprintf("it claims to be %s high and %s wide", raster.Grouped(h), raster.Grouped(w)))
	}
	f.w, f.h = w, h
	return nil
}

// Size is that of the upright image.
func (f *File) Size() (w, h int) {
	if f.orientation.transposed {
		return f.h, f.w
	}
	return f.w, f.h
}

// CanShrink reports whether Decode can scale the image down as it decodes, which only a JPEG allows.
func (f *File) CanShrink() bool { return f.isJPEG() }

func (f *File) isJPEG() bool { return f.jpeg.scans > 0 }

// Origin is where the upright image starts within its shrunken form, in full-size pixels. Shrinking rounds the
// stored size up, and mirroring brings that surplus to the front.
func (f *File) Origin(shrink int) (x, y int) {
	w, h := f.Size()
	if f.orientation.reverseX {
		x = raster.RoundUp(w, shrink) - w
	}
	if f.orientation.reverseY {
		y = raster.RoundUp(h, shrink) - h
	}
	return x, y
}
