package codec

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"headrace/core/media/image/raster"
)

type bmpHeader struct {
	pixelBits int
	runLength bool
	topDown   bool
	masks     [4]uint32 // of red, green, blue and alpha, in a pixel of 16 bits or more
	pixels    []byte
}

// BMP's kinds of compression.
const (
	bmpPlain     = 0
	bmpRLE8      = 1
	bmpRLE4      = 2
	bmpBitFields = 3
)

// The file's header is followed by one of several versions of the image's, which are known by their sizes.
const (
	bmpFileHeaderBytes = 14
	bmpCoreHeaderBytes = 12 // OS/2's
	bmpInfoHeaderBytes = 40
	bmpMasksAt         = bmpFileHeaderBytes + bmpInfoHeaderBytes
)

// stride is the size of a row, which is padded to 4 bytes.
func (b *bmpHeader) stride(w int) int { return raster.CeilDiv(w*b.pixelBits, 32) * 4 }

func (f *File) openBMP() error {
	word := func(at int) int { return int(binary.LittleEndian.Uint16(f.data[at:])) }
	long := func(at int) int { return int(binary.LittleEndian.Uint32(f.data[at:])) }
	b, pixelsAt, headerBytes := &f.bmp, long(10), long(bmpFileHeaderBytes)
	paletteAt := bmpFileHeaderBytes + headerBytes
	if max(paletteAt, pixelsAt) > len(f.data) {
		return f.truncated()
	}
	var w, h, compression, colours int
	entryBytes := 4
	switch {
	case headerBytes == bmpCoreHeaderBytes:
		w, h, b.pixelBits, entryBytes = word(18), word(20), word(24), 3
	case headerBytes >= bmpInfoHeaderBytes:
		w, h, b.pixelBits, compression, colours = long(18), int(int32(long(22))), word(28), long(30), long(46)
	default:
		return f.corrupt("its header is damaged")
	}
	if err := f.setSize(w, max(h, -h)); err != nil {
		return err
	}
	b.topDown, b.runLength = h < 0, compression == bmpRLE8 || compression == bmpRLE4

	switch n := b.pixelBits; {
	case compression == bmpPlain && (n == 1 || n == 2 || n == 4 || n == 8), compression == bmpRLE8 && n == 8, compression == bmpRLE4 && n == 4:
		if colours == 0 || colours > 1<<n {
			colours = 1 << n
		}
		if pixelsAt == paletteAt { // Some writers leave the palette out of the offset.
			pixelsAt += colours * entryBytes
		}
		if pixelsAt > len(f.data) {
			return f.truncated()
		}
		f.layout = layout{depth: n, samples: 1, palette: bmpPalette(f.data[paletteAt:max(pixelsAt, paletteAt)], colours, entryBytes)}
	case compression == bmpPlain && n == 16:
		f.layout, b.masks = layout{depth: 8, samples: 3}, [4]uint32{0x7c00, 0x3e0, 0x1f}
	case compression == bmpPlain && (n == 24 || n == 32):
		f.layout, b.masks = layout{depth: 8, samples: 3}, [4]uint32{0xff0000, 0xff00, 0xff}
	case compression == bmpBitFields && (n == 16 || n == 24 || n == 32):
		// Three masks follow the short header. Longer ones hold them in the same place, and perhaps alpha's.
		paletteAt = max(paletteAt, bmpMasksAt+3*4)
		if err := f.readBMPMasks(f.data[bmpMasksAt:min(paletteAt, len(f.data))]); err != nil {
			return err
		}
	default:
		return unsupported(fmt.Sprintf("a BMP of %d bits a pixel with compression %d", n, compression))
	}
	if pixelsAt < paletteAt {
		return f.corrupt("its header is damaged")
	}
	if b.pixels = f.data[pixelsAt:]; b.runLength {
		f.depth = 8
		return f.expandBMPRuns(nil)
	}
	if len(b.pixels) < (f.h-1)*b.stride(f.w)+raster.CeilDiv(f.w*b.pixelBits, 8) {
		return f.truncated()
	}
	return nil
}

func bmpPalette(entries []byte, colours, entryBytes int) []byte {
	palette := make([]byte, 0, 3*colours)
	for ; len(palette) < cap(palette) && len(entries) >= entryBytes; entries = entries[entryBytes:] {
		palette = append(palette, entries[2], entries[1], entries[0])
	}
	return palette
}

func (f *File) readBMPMasks(fields []byte) error {
	masks := &f.bmp.masks
	for i := range min(len(fields)/4, len(masks)) {
		masks[i] = binary.LittleEndian.Uint32(fields[4*i:])
	}
	if masks[0] == 0 || masks[1] == 0 || masks[2] == 0 {
		return f.corrupt("a colour has no bits")
	}
	f.layout = layout{depth: 8, samples: 3}
	if masks[3] != 0 {
		f.samples = 4
	}
	return nil
}

// expandBMPRuns writes a byte for each pixel to out, which is zeros, in the file's order of rows. With nil it only
// checks that the runs reach the end of the image.
func (f *File) expandBMPRuns(out []byte) error {
	const endOfRow, endOfImage, jump = 0, 1, 2
	data, nibbles := f.bmp.pixels, f.bmp.pixelBits == 4
	x, y := 0, 0
	// A run repeats one byte, and a literal has its own. Both may run on into the row's padding.
	write := func(count int, from []byte, step int) {
		for i := 0; out != nil && i < min(count, f.w-x); i++ {
			if nibbles {
				out[y*f.w+x+i] = from[i/2*step] >> (4 - i%2*4) & 15
			} else {
				out[y*f.w+x+i] = from[i*step]
			}
		}
		x += count
	}
	for y < f.h-1 || y == f.h-1 && x < f.w {
		if len(data) < 2 {
			return f.truncated()
		}
		count, code, size := int(data[0]), int(data[1]), 2
		if count == 0 && code == jump {
			size = 4
		} else if count == 0 && code > jump {
			size += raster.CeilDiv(code*f.bmp.pixelBits, 16) * 2
		}
		switch {
		case len(data) < size:
			return f.truncated()
		case count > 0:
			write(count, data[1:], 0)
		case code == endOfRow:
			x, y = 0, y+1
		case code == endOfImage:
			return f.corrupt(damagedData)
		case code == jump:
			x, y = x+int(data[2]), y+int(data[3])
		default:
			write(code, data[2:], 1)
		}
		data = data[size:]
	}
	return nil
}

func (d *Decoder) decodeBMP(f *File, r raster.Rect) (raster.Pixels, error) {
	b := &f.bmp
	rows, stride := b.pixels, b.stride(f.w)
	if b.runLength {
		rows, stride = d.rows.Take(f.w*f.h), f.w
		clear(rows)
		if err := f.expandBMPRuns(rows); err != nil {
			return raster.Pixels{}, err
		}
	}
	row := d.row.Take(f.rowBytes(f.w))
	return d.convertRows(f, r, func(y int) ([]byte, error) {
		if !b.topDown {
			y = f.h - 1 - y
		}
		if f.palette != nil {
			return rows[y*stride:], nil
		}
		b.unpack(row[r.X*f.samples:], rows[y*stride+r.X*b.pixelBits/8:], r.W, f.samples)
		return row, nil
	})
}

// unpack turns count pixels into RGB or RGBA.
func (b *bmpHeader) unpack(out, in []byte, count, samples int) {
	size := b.pixelBits / 8
	for c, mask := range b.masks[:samples] {
		shift := bits.TrailingZeros32(mask)
		if mask>>shift == 0xff && shift%8 == 0 && shift < b.pixelBits {
			for i := range count {
				out[i*samples+c] = in[i*size+shift/8]
			}
			continue
		}
		for i := range count {
			var pixel [4]byte
			copy(pixel[:size], in[i*size:])
			out[i*samples+c] = byte(uint64(binary.LittleEndian.Uint32(pixel[:])&mask) * 255 / uint64(mask))
		}
	}
}
