package codec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/DataDog/zstd"
	"github.com/klauspost/compress/zlib"
	"golang.org/x/image/ccitt"
	"golang.org/x/image/tiff/lzw"

	"headrace/core/media/image/raster"
)

// TIFF's kinds of compression.
const (
	tiffUncompressed = 1
	tiffGroup3       = 3
	tiffGroup4       = 4
	tiffLZW          = 5
	tiffJPEG         = 7
	tiffDeflate      = 8
	tiffPackBits     = 32773
	tiffOldDeflate   = 32946
	tiffZstd         = 50000
)

var otherTIFFCompressions = map[int]string{
	2: "CCITT run-length", 6: "old-style JPEG", 33003: "JPEG 2000", 33005: "JPEG 2000", 34661: "JBIG", 34712: "JPEG 2000",
	34887: "LERC", 34925: "LZMA", 50001: "WebP", 50002: "JPEG XL",
}

func (f *File) readTIFFCompression(dir *tiffDirectory) error {
	t := f.tiff
	t.reversedBits = dir.value(tagFillOrder, 1) == 2
	switch t.compression = dir.value(tagCompression, tiffUncompressed); t.compression {
	case tiffUncompressed, tiffPackBits, tiffGroup4:
	case tiffGroup3:
		const twoDimensional, aligned = 1, 4
		options := dir.value(tagGroup3Options, 0)
		if t.alignedRows = options&aligned != 0; options&twoDimensional != 0 {
			return unsupported("a TIFF with two-dimensional Group 3 fax compression")
		}
	case tiffJPEG:
		t.jpegTables, t.reversedBits = dir.field(tagJPEGTables).data, false
	case tiffLZW, tiffDeflate, tiffOldDeflate, tiffZstd:
		t.differenced = dir.value(tagPredictor, 1) == 2
	default:
		if name, known := otherTIFFCompressions[t.compression]; known {
			return unsupported("a TIFF with " + name + " compression")
		}
		return unsupported(fmt.Sprintf("a TIFF with compression %d", t.compression))
	}
	return nil
}

// checkCompression refuses samples that the compression is not defined for, or that we cannot get from it.
func (t *tiffHeader) checkCompression() error {
	switch together := t.samples / t.planes; {
	case t.compression == tiffJPEG && (t.bits != 8 || together != 1 && together != 3 || t.photometric == tiffYCbCr && together != 3):
		return unsupported(fmt.Sprintf("a JPEG-compressed TIFF with %d channels of %d bits", t.samples, t.bits))
	case (t.compression == tiffGroup3 || t.compression == tiffGroup4) && t.bits != 1:
		return unsupported("a TIFF with fax compression that is not black and white")
	case t.differenced && t.bits < 8:
		return unsupported("a TIFF with a predictor on " + t.integers())
	}
	return nil
}

// readTIFFBlock returns a block's rows: in the file if they are stored plainly, and otherwise in out, which has their size.
func (d *Decoder) readTIFFBlock(f *File, block int, out []byte) ([]byte, error) {
	t := f.tiff
	start, end := f.blockSpan(block)
	data := f.data[start:end]
	if t.reversedBits {
		reversed := d.embedded.Take(len(data))[:len(data)]
		for i, b := range data {
			reversed[i] = bits.Reverse8(b)
		}
		data = reversed
	}
	var err error
	switch t.compression {
	case tiffUncompressed:
		if !t.reversedBits {
			return data, nil
		}
		copy(out, data)
	case tiffPackBits:
		err = unpackBits(out, data)
	case tiffLZW:
		_, err = io.ReadFull(lzw.NewReader(bytes.NewReader(data), lzw.MSB, 8), out)
	case tiffDeflate, tiffOldDeflate:
		err = inflateChecked(out, data)
	case tiffZstd:
		var n int
		if n, err = zstd.DecompressInto(out, data); err == nil && n < len(out) {
			err = io.ErrUnexpectedEOF
		}
	case tiffGroup3, tiffGroup4:
		err = d.readFax(t, out, data)
	case tiffJPEG:
		err = d.readEmbeddedJPEG(t, out, data)
	}
	if err != nil {
		return nil, f.corrupt(damagedData)
	}
	if t.differenced {
		for row := out; len(row) > 0; row = row[t.stride():] {
			t.accumulate(row[:t.stride()])
		}
	}
	return out, nil
}

func unpackBits(out, in []byte) error {
	for len(out) > 0 {
		if len(in) < 2 {
			return io.ErrUnexpectedEOF
		}
		switch n := int(int8(in[0])); {
		case n == -128:
			in = in[1:]
		case n < 0:
			run := out[:min(1-n, len(out))]
			for i := range run {
				run[i] = in[1]
			}
			out, in = out[len(run):], in[2:]
		case n+2 > len(in):
			return io.ErrUnexpectedEOF
		default:
			out, in = out[copy(out, in[1:n+2]):], in[n+2:]
		}
	}
	return nil
}

// inflateChecked reads on to the stream's checksum, unless the writer has padded the block with more rows.
func inflateChecked(out, in []byte) error {
	stream, err := zlib.NewReader(bytes.NewReader(in))
	if err == nil {
		_, err = io.ReadFull(stream, out)
	}
	if err == nil {
		if _, err = io.CopyN(io.Discard, stream, int64(len(out))); errors.Is(err, io.EOF) {
			return nil
		}
	}
	return err
}

func (d *Decoder) readFax(t *tiffHeader, out, in []byte) error {
	d.claim(2 * t.blockW) // The library keeps two rows, at a byte a pixel.
	defer d.unclaim(2 * t.blockW)
	read := func(out, in []byte, kind ccitt.SubFormat) error {
		rows := ccitt.NewReader(bytes.NewReader(in), ccitt.MSB, kind, t.blockW, len(out)/t.stride(), &ccitt.Options{Invert: true})
		_, err := io.ReadFull(rows, out)
		return err
	}
	if t.compression == tiffGroup4 {
		return read(out, in, ccitt.Group4)
	} else if !t.alignedRows {
		return read(out, in, ccitt.Group3)
	}
	// The library does not know the zeros that align rows, so it is given one row at a time, after the 12 bits that start one.
	for _, in = cutFaxRow(in); len(out) > 0; out = out[t.stride():] {
		var row []byte
		row, in = cutFaxRow(in)
		alone := append(d.row.Take(len(row))[:0], 0x00, 0x10)
		for _, b := range row {
			alone[len(alone)-1] |= b >> 4
			alone = append(alone, b<<4)
		}
		if err := read(out[:t.stride()], alone, ccitt.Group3); err != nil {
			return err
		}
	}
	return nil
}

// cutFaxRow cuts after the next end-of-line code, which is 11 zeros and a one, and ends a byte.
func cutFaxRow(data []byte) (row, rest []byte) {
	for i := 1; i < len(data); i++ {
		if data[i] == 1 && data[i-1]&15 == 0 {
			return data[:i+1], data[i+1:]
		}
	}
	return data, nil
}

// readEmbeddedJPEG makes a whole JPEG of a block and the tables that all blocks share. An Adobe segment tells
// libjpeg the colour space, which only the TIFF's directory knows.
func (d *Decoder) readEmbeddedJPEG(t *tiffHeader, out, in []byte) error {
	const startOfImage, endOfImage, adobe = "\xff\xd8", "\xff\xd9", "\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00"
	transform, mode := byte(0), L
	if t.photometric == tiffYCbCr {
		transform = 1
	}
	if t.samples/t.planes == 3 {
		mode = RGB
	}
	whole := append(d.embedded.Take(len(t.jpegTables) + len(in))[:0], startOfImage+adobe...) // It fits in the slack.
	whole = append(whole, transform)
	whole = append(whole, bytes.TrimSuffix(bytes.TrimPrefix(t.jpegTables, []byte(startOfImage)), []byte(endOfImage))...)
	whole = append(whole, bytes.TrimPrefix(in, []byte(startOfImage))...)

	var jpeg File
	if err := jpeg.openAsJPEG(whole, mode); err != nil {
		return err
	}
	rows := len(out) / t.stride()
	if jpeg.w != t.blockW || jpeg.h < rows || jpeg.h > max(t.blockH, 2*rows) {
		return errors.New("the block has another size")
	}
	pixels, err := d.decodeJPEG(&jpeg, raster.Rect{W: jpeg.w, H: rows}, 1, usablePatches())
	for y := range pixels.H {
		copy(out[y*t.stride():], pixels.Row(y))
	}
	return err
}

// accumulate undoes the predictor on one row.
func (t *tiffHeader) accumulate(row []byte) {
	order, back := t.offsets.order, t.samples/t.planes*t.bits/8
	switch t.bits {
	case 8:
		for i := back; i < len(row); i++ {
			row[i] += row[i-back]
		}
	case 16:
		for i := back; i < len(row); i += 2 {
			order.PutUint16(row[i:], order.Uint16(row[i:])+order.Uint16(row[i-back:]))
		}
	default:
		for i := back; i < len(row); i += 4 {
			order.PutUint32(row[i:], order.Uint32(row[i:])+order.Uint32(row[i-back:]))
		}
	}
}
