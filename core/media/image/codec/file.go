// Package codec decodes regions of JPEG and PNG files.
//
// File.Open checks a file's structure from end to end, and reads no pixels. Decoder.Decode then does only the work
// that a region needs. The text of every error completes the phrase `field "jpg" ...`.
//
// libjpeg-turbo decodes JPEGs, with the patches that jpeg_patches.go describes. The PNG decoder is our own.
package codec

import (
	"bytes"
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
	Index // the stored values of a palette or grey PNG
)

// Channels is the number of bytes in a pixel.
func (m Mode) Channels() int { return [...]int{RGB: 3, L: 1, RGBA: 4, Index: 1}[m] }

// Options holds the arguments of decode_image.
type Options struct {
	Mode      Mode
	Upright   bool // apply the EXIF orientation
	MaxPixels int
}

// A File is an encoded image whose structure has been checked from end to end, and whose pixels are unread.
type File struct {
	data        []byte
	w, h        int // as stored
	mode        Mode
	exif        []byte
	orientation orientation

	isJPEG      bool
	components  int  // JPEG
	scans       int  // JPEG
	blocks      int  // JPEG: of 8 by 8 coefficients, in all components
	progressive bool // JPEG
	png         pngHeader
}

// Open checks data, which must not change while f is in use. It goes by the content, never by a name.
func (f *File) Open(data []byte, options *Options) (err error) {
	*f = File{data: data, mode: options.Mode}
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xd8")):
		err = f.openJPEG()
	case bytes.HasPrefix(data, []byte(pngSignature)):
		err = f.openPNG()
	default:
		err = unsupported(data)
	}
	if err != nil {
		return err
	}
	if f.w*f.h > options.MaxPixels {
		return fmt.Errorf("is %s high and %s wide, over the limit of %s pixels (raise max_pixels in decode_image "+
			"if the file is trusted)", raster.Grouped(f.h), raster.Grouped(f.w), raster.Grouped(options.MaxPixels))
	}
	if options.Upright {
		f.orientation = readOrientation(f.exif)
	}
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
func (f *File) CanShrink() bool { return f.isJPEG }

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
