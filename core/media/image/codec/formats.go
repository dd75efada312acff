package codec

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"headrace/core/media/image/raster"
)

// A format is a kind of file that can be decoded.
type format struct {
	name       string
	signatures []string // in which ? is any byte
	// open checks the structure, and sets the file's size and layout. It takes no memory that grows with the size.
	open func(*File) error
	// decode returns a region of the stored image, with slack after it. It is nil for JPEG, which takes more arguments.
	decode func(*Decoder, *File, raster.Rect) (raster.Pixels, error)
}

var formats = []format{
	{"JPEG", []string{"\xff\xd8"}, (*File).openJPEG, nil},
	{"PNG", []string{pngSignature}, (*File).openPNG, (*Decoder).decodePNG},
	{"WebP", []string{"RIFF????WEBP"}, (*File).openWebP, (*Decoder).decodeWebP},
	{"GIF", []string{"GIF87a", "GIF89a"}, (*File).openGIF, (*Decoder).decodeGIF},
	{"BMP", []string{"BM?????????????\x00\x00\x00"}, (*File).openBMP, (*Decoder).decodeBMP},
	{"TIFF", []string{"II*\x00", "MM\x00*", "II+\x00", "MM\x00+"}, (*File).openTIFF, (*Decoder).decodeTIFF},
	{"PBM", pnmSignatures("14"), (*File).openPNM, (*Decoder).decodePNM},
	{"PGM", pnmSignatures("25"), (*File).openPNM, (*Decoder).decodePNM},
	{"PPM", pnmSignatures("36"), (*File).openPNM, (*Decoder).decodePNM},
}

const formatNames = "JPEG, PNG, WebP, GIF, BMP, TIFF, PPM, PGM or PBM"

// otherFormats maps a signature to what the file is.
var otherFormats = [][2]string{
	{"????ftypavi", "an AVIF image"}, {"????ftyphei", "a HEIC image"}, {"????ftypmif1", "a HEIF image"},
	{"\x00\x00\x00\x0cjP  ", "a JPEG 2000 image"}, {"\xff\x4f\xff\x51", "a JPEG 2000 image"},
	{"\xff\x0a", "a JPEG XL image"}, {"\x00\x00\x00\x0cJXL ", "a JPEG XL image"},
	{"P7\n", "a PAM image"}, {"PF\n", "a PFM image"}, {"Pf\n", "a PFM image"}, {"\x76\x2f\x31\x01", "an OpenEXR image"},
	{"8BPS", "a Photoshop file"}, {"%PDF", "a PDF"}, {"<svg", "an SVG drawing"},
	{string(bytes.Repeat([]byte("?"), 128)) + "DICM", "a DICOM file"},
}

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

func recognise(data []byte) (*format, error) {
	for i := range formats {
		if slices.ContainsFunc(formats[i].signatures, func(s string) bool { return matches(data, s) }) {
			return &formats[i], nil
		}
	}
	return nil, describeOther(data)
}

func describeOther(data []byte) error {
	if len(data) == 0 {
		return errors.New("is empty (0 bytes), not an image")
	}
	for _, format := range otherFormats {
		if matches(data, format[0]) {
			return unsupported(format[1])
		}
	}
	head := data[:min(len(data), 24)]
	switch lower := bytes.ToLower(data[:min(len(data), 256)]); {
	case bytes.Contains(lower, []byte("<html")) || bytes.Contains(lower, []byte("<!doctype html")):
		return errors.New("is an HTML page, not an image (a download probably failed; fetch the file again)")
	case bytes.HasPrefix(lower, []byte("version https://git-lfs")):
		return errors.New("is a Git LFS pointer, not an image (run git lfs pull)")
	case bytes.HasPrefix([]byte(pngSignature), data):
		return truncated("PNG", len(data))
	case utf8.Valid(head) && !bytes.ContainsFunc(head, func(r rune) bool { return r < '\t' }):
		return fmt.Errorf("is text that starts %q, not an image (decode_image takes the bytes of an image file)", head)
	}
	return fmt.Errorf("is not a %s image (it starts with the bytes % x)", formatNames, head[:min(len(head), 8)])
}

// unsupported is the error for a valid file, which is described with its article.
func unsupported(what string) error {
	return fmt.Errorf("is %s, which decode_image does not read (convert it to JPEG or PNG, or decode it in a map function)", what)
}

func truncated(format string, size int) error {
	return fmt.Errorf("is a truncated %s (it ends at byte %s)", format, raster.Grouped(size))
}

func (f *File) truncated() error { return truncated(f.format.name, f.size) }

func (f *File) corrupt(why string) error {
	return fmt.Errorf("is a corrupt %s (%s)", f.format.name, why)
}

const damagedData = "its compressed data is damaged or incomplete"
