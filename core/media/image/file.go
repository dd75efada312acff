package image

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"
)

type mode int

const (
	modeRGB mode = iota
	modeL
	modeRGBA
	modeIndex
)

func (m mode) channels() int { return [...]int{modeRGB: 3, modeL: 1, modeRGBA: 4, modeIndex: 1}[m] }

// decoding holds the arguments of decode_image.
type decoding struct {
	mode      mode
	upright   bool
	maxPixels int
}

// A file is an encoded image whose structure has been checked from end to end, and whose pixels are unread.
type file struct {
	data        []byte
	w, h        int // as stored
	mode        mode
	exif        []byte
	orientation orientation

	isJPEG      bool
	components  int  // JPEG
	scans       int  // JPEG
	blocks      int  // JPEG: of 8 by 8 coefficients, in all components
	progressive bool // JPEG
	png         pngHeader
}

// open goes by the content, never by a name.
func (f *file) open(data []byte, d *decoding) (err error) {
	*f = file{data: data, mode: d.mode}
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
	if f.w*f.h > d.maxPixels {
		return fmt.Errorf("is %s high and %s wide, over the limit of %s pixels (raise max_pixels in decode_image "+
			"if the file is trusted)", grouped(f.h), grouped(f.w), grouped(d.maxPixels))
	}
	if d.upright {
		f.orientation = readOrientation(f.exif)
	}
	return nil
}

// size is that of the upright image.
func (f *file) size() (w, h int) {
	if f.orientation.transposed {
		return f.h, f.w
	}
	return f.w, f.h
}

// origin is where the upright image starts within its shrunken form, in full-size pixels. Shrinking rounds the
// stored size up, and mirroring brings that surplus to the front.
func (f *file) origin(shrink int) (x, y int) {
	w, h := f.size()
	if f.orientation.reverseX {
		x = roundUp(w, shrink) - w
	}
	if f.orientation.reverseY {
		y = roundUp(h, shrink) - h
	}
	return x, y
}

// decode returns the region r of the upright, shrunken image.
func (f *file) decode(work *workspace, r rect, shrink int) (p pixels, err error) {
	w, h := f.size()
	r = f.orientation.stored(r, ceilDiv(w, shrink), ceilDiv(h, shrink))
	if f.isJPEG {
		p, err = work.decodeJPEG(f, r, shrink, f.mode.channels())
	} else {
		p, err = work.decodePNG(f, r)
	}
	if err != nil || f.orientation == (orientation{}) {
		return p, err
	}
	return f.orientation.apply(p, &work.upright), nil
}

// otherFormats maps a signature, in which ? is any byte, to what the file is.
var otherFormats = [][2]string{
	{"GIF8", "a GIF"}, {"RIFF????WEBP", "a WebP image"}, {"BM????\x00\x00", "a BMP image"},
	{"II*\x00", "a TIFF image"}, {"MM\x00*", "a TIFF image"}, {"II+\x00", "a TIFF image"},
	{"????ftypavi", "an AVIF image"}, {"????ftyphei", "a HEIC image"}, {"????ftypmif1", "a HEIF image"},
	{"\x00\x00\x00\x0cjP  ", "a JPEG 2000 image"}, {"\xff\x4f\xff\x51", "a JPEG 2000 image"},
	{"\xff\x0a", "a JPEG XL image"}, {"\x00\x00\x00\x0cJXL ", "a JPEG XL image"},
	{"P5\n", "a PGM image"}, {"P6\n", "a PPM image"}, {"8BPS", "a Photoshop file"}, {"%PDF", "a PDF"},
	{"<svg", "an SVG drawing"},
}

const conversionCure = "convert it to JPEG or PNG, or decode it with Pillow in a map function"

func matches(data []byte, signature string) bool {
	if len(data) < len(signature) {
		return false
	}
	for i := range len(signature) {
		if signature[i] != '?' && signature[i] != data[i] {
			return false
		}
	}
	return true
}

func unsupported(data []byte) error {
	if len(data) == 0 {
		return errors.New("is empty (0 bytes), not an image")
	}
	for _, format := range otherFormats {
		if matches(data, format[0]) {
			return fmt.Errorf("is %s, which decode_image does not read (%s)", format[1], conversionCure)
		}
	}
	head := data[:min(len(data), 24)]
	switch lower := bytes.ToLower(data[:min(len(data), 256)]); {
	case bytes.Contains(lower, []byte("<html")) || bytes.Contains(lower, []byte("<!doctype html")):
		return errors.New("is an HTML page, not an image (a download probably failed; fetch the file again)")
	case bytes.HasPrefix(lower, []byte("version https://git-lfs")):
		return errors.New("is a Git LFS pointer, not an image (run git lfs pull)")
	case bytes.HasPrefix([]byte(pngSignature), data):
		return truncated("PNG", data)
	case utf8.Valid(head) && !bytes.ContainsFunc(head, func(r rune) bool { return r < '\t' }):
		return fmt.Errorf("is text that starts %q, not an image (decode_image takes the bytes of a JPEG or PNG file)", head)
	}
	return fmt.Errorf("is not a JPEG or PNG (it starts with the bytes % x)", head[:min(len(head), 8)])
}

func truncated(format string, data []byte) error {
	return fmt.Errorf("is a truncated %s (it ends at byte %s)", format, grouped(len(data)))
}

// grouped writes a count with commas between its thousands.
func grouped(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}
