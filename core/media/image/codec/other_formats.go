package codec

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"headrace/core/media/image/raster"
)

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
	return fmt.Errorf("is a truncated %s (it ends at byte %s)", format, raster.Grouped(len(data)))
}
