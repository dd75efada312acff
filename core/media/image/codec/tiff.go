package codec

import (
	"fmt"

	"headrace/core/media/image/raster"
)

// TIFF's photometric interpretations.
const (
	tiffWhiteIsZero = 0
	tiffBlackIsZero = 1
	tiffRGB         = 2
	tiffPalette     = 3
	tiffCMYK        = 5
	tiffYCbCr       = 6
)

// TIFF's sample formats, and kinds of extra sample.
const (
	tiffUnsigned = 1
	tiffSigned   = 2

	tiffPremultipliedAlpha = 1
	tiffStraightAlpha      = 2
)

const maxTIFFSamples = 8

// tiffHeader describes the first page of a TIFF. Its pixels are in blocks, which are strips or tiles.
type tiffHeader struct {
	photometric   int
	bits, samples int // as stored, which File.layout may narrow
	colours       int // how many of the samples are neither alpha nor some other extra
	signed        bool
	premultiplied bool

	compression  int
	differenced  bool // a sample is stored as its difference from the pixel on its left
	reversedBits bool
	alignedRows  bool // each row of a fax starts a byte
	jpegTables   []byte

	tiled          bool
	blockW, blockH int
	across, down   int // counts of blocks
	planes         int // 1 if a pixel's samples lie together; otherwise each has blocks of its own
	offsets, sizes tiffField
}

// stride is the size of a row of a block.
func (t *tiffHeader) stride() int { return raster.CeilDiv(t.blockW*(t.samples/t.planes)*t.bits, 8) }

// blockRows counts the rows that a block stores. Tiles are padded, and the last strip is not.
func (f *File) blockRows(block int) int {
	t := f.tiff
	if t.tiled {
		return t.blockH
	}
	return min(t.blockH, f.h-block%t.down*t.blockH)
}

func (f *File) openTIFF() error {
	dir := firstTIFFDirectory(f.data)
	f.tiff = new(tiffHeader)
	err := f.setSize(dir.value(tagWidth, 0), dir.value(tagHeight, 0))
	for _, read := range []func(*tiffDirectory) error{f.readTIFFCompression, f.readTIFFSamples, f.readTIFFColours, f.readTIFFBlocks} {
		if err == nil {
			err = read(&dir)
		}
	}
	if dir.incomplete {
		return f.truncated()
	}
	// The orientation is part of how a TIFF stores its rows, so Pillow and OpenCV always apply it.
	f.orientation = readOrientation(f.data)
	return err
}

func (f *File) readTIFFSamples(dir *tiffDirectory) error {
	t := f.tiff
	t.bits, t.samples = dir.value(tagBitsPerSample, 1), dir.value(tagSamplesPerPixel, 1)
	depths, format := dir.field(tagBitsPerSample), dir.value(tagSampleFormat, tiffUnsigned)
	for i := range depths.len() {
		if depths.at(i) != t.bits {
			return unsupported("a TIFF whose channels differ in depth")
		}
	}
	t.signed = format == tiffSigned
	switch {
	case dir.field(tagDNGVersion).len() > 0 || matches(f.data, "II*\x00????CR"):
		return unsupported("a camera's raw file")
	case format != tiffUnsigned && !t.signed:
		return unsupported("a TIFF of floating-point numbers")
	case t.samples < 1 || t.samples > maxTIFFSamples:
		return unsupported(fmt.Sprintf("a TIFF of %d channels", t.samples))
	case t.samples == 1 && (t.bits == 32 || t.signed && t.bits == 16):
		if !f.wide && f.mode != Index {
			return fmt.Errorf(`is a TIFF of %s, which are not shades of grey (pass dtype="uint16" or mode="index" to decode_image)`, t.integers())
		}
	case t.signed, t.bits != 8 && t.bits != 16 && (t.samples > 1 || t.bits != 1 && t.bits != 2 && t.bits != 4):
		return unsupported("a TIFF of " + t.integers())
	}
	f.depth = min(t.bits, 16)
	return nil
}

func (t *tiffHeader) integers() string {
	if t.signed {
		return fmt.Sprintf("signed %d-bit integers", t.bits)
	}
	return fmt.Sprintf("%d-bit integers", t.bits)
}

func (f *File) readTIFFColours(dir *tiffDirectory) error {
	t := f.tiff
	switch t.photometric = dir.value(tagPhotometric, tiffWhiteIsZero); {
	case t.photometric == tiffWhiteIsZero || t.photometric == tiffBlackIsZero:
		t.colours, f.samples = 1, 1
	case t.photometric == tiffRGB || t.photometric == tiffYCbCr && t.compression == tiffJPEG:
		t.colours, f.samples = 3, 3
	case t.photometric == tiffCMYK:
		t.colours, f.samples, f.depth = 4, 3, 8
	case t.photometric == tiffPalette && t.samples == 1 && t.bits <= 8:
		t.colours, f.samples = 1, 1
		return f.readTIFFPalette(dir.field(tagColourMap))
	case t.photometric == tiffPalette:
		return unsupported("a palette TIFF with alpha or 16-bit indices")
	case t.photometric == tiffYCbCr:
		return unsupported("a YCbCr TIFF without JPEG compression")
	default:
		return unsupported(fmt.Sprintf("a TIFF in Lab or another rare colour space (photometric interpretation %d)", t.photometric))
	}
	extra := dir.value(tagExtraSamples, tiffStraightAlpha)
	hasAlpha := t.samples > t.colours && (extra == tiffPremultipliedAlpha || extra == tiffStraightAlpha)
	if hasAlpha {
		t.premultiplied = extra == tiffPremultipliedAlpha
		f.samples++
	}
	switch {
	case t.samples < t.colours:
		return f.corrupt("it has too few channels for its colours")
	case t.colours == 1 && t.samples > f.samples:
		return unsupported(fmt.Sprintf("a TIFF of %d channels that are not colours", t.samples))
	}
	return nil
}

// readTIFFPalette reads all the reds, then the greens, then the blues.
func (f *File) readTIFFPalette(levels tiffField) error {
	n := 1 << f.tiff.bits
	if levels.len() != 3*n {
		return f.corrupt("its palette is missing")
	}
	f.palette = make([]byte, 3*n)
	for i := range f.palette {
		f.palette[i] = byte(levels.at(i%3*n+i/3) >> 8)
	}
	return nil
}

func (f *File) readTIFFBlocks(dir *tiffDirectory) error {
	t := f.tiff
	t.blockW, t.blockH, t.planes = f.w, min(dir.value(tagRowsPerStrip, f.h), f.h), 1
	t.offsets, t.sizes = dir.field(tagStripOffsets), dir.field(tagStripByteCounts)
	if tiles := dir.field(tagTileOffsets); tiles.len() > 0 {
		t.tiled, t.blockW, t.blockH = true, dir.value(tagTileWidth, 0), dir.value(tagTileHeight, 0)
		t.offsets, t.sizes = tiles, dir.field(tagTileByteCounts)
	}
	if dir.value(tagPlanar, 1) == 2 {
		t.planes = t.samples
	}
	if min(t.blockW, t.blockH) < 1 || max(t.blockW, t.blockH) > maxSide {
		return f.corrupt("the size of its strips or tiles is missing")
	}
	t.across, t.down = raster.CeilDiv(f.w, t.blockW), raster.CeilDiv(f.h, t.blockH)
	// max_pixels bounds the work only if the tiles' padding is bounded too.
	const sparePixels = 1 << 24
	if t.across*t.blockW*t.down*t.blockH > 4*f.w*f.h+sparePixels {
		return f.corrupt("its tiles are far larger than the image")
	}
	if err := t.checkCompression(); err != nil {
		return err
	}
	blocks := t.across * t.down * t.planes
	if t.offsets.len() < blocks || t.compression != tiffUncompressed && t.sizes.len() < blocks {
		return f.corrupt("some of its strips or tiles are missing")
	}
	// Blocks may share their bytes, so the file's size does not bound what is read.
	unread := len(f.data) + sparePixels + 64*f.w*f.h
	for i := range blocks {
		start, end := f.blockSpan(i)
		switch unread -= len(t.jpegTables) + end - start; {
		case end > len(f.data):
			return f.truncated()
		case start == 0 || i < t.sizes.len() && t.sizes.at(i) < end-start:
			return f.corrupt("some of its strips or tiles are missing")
		case unread < 0:
			return f.corrupt("its strips or tiles overlap")
		}
	}
	return nil
}

// blockSpan is where a block lies in the file.
func (f *File) blockSpan(block int) (start, end int) {
	t := f.tiff
	start = t.offsets.at(block)
	if t.compression == tiffUncompressed {
		return start, start + f.blockRows(block)*t.stride()
	}
	return start, start + t.sizes.at(block)
}
