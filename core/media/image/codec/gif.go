package codec

import (
	"bytes"
	"compress/lzw"
	"encoding/binary"
	"io"

	"headrace/core/media/image/raster"
)

// gifHeader describes the first frame of a GIF.
type gifHeader struct {
	frame       raster.Rect // its place on the canvas
	interlaced  bool
	literalBits int
	blocks      []byte // of LZW codes, each after its length
	background  byte   // the index around the frame
}

const (
	gifExtension      = 0x21
	gifFrame          = 0x2c
	gifTrailer        = 0x3b
	gifGraphicControl = 0xf9
)

// openGIF walks the blocks of every frame, so that a file that is cut short is noticed. Only the trailer may be missing.
func (f *File) openGIF() error {
	const screenBytes = 13
	if len(f.data) < screenBytes {
		return f.truncated()
	}
	f.layout = layout{depth: 8, samples: 1}
	g := &f.gif
	var rest []byte
	var ok bool
	f.palette, rest, ok = cutGIFPalette(f.data[screenBytes:], f.data[10])
	for ok && len(rest) > 0 && rest[0] != gifTrailer {
		switch rest[0] {
		case gifFrame:
			rest, ok = f.readGIFFrame(rest)
		case gifExtension:
			if g.blocks == nil && len(rest) > 6 && rest[1] == gifGraphicControl && rest[3]&1 == 1 {
				g.background = rest[6]
				f.transparency = append(bytes.Repeat([]byte{255}, int(g.background)), 0)
			}
			rest, ok = skipGIFBlocks(rest[min(2, len(rest)):])
		default:
			rest = rest[1:] // Some encoders leave stray bytes.
		}
	}
	switch {
	case !ok || g.blocks == nil && len(rest) == 0:
		return f.truncated()
	case g.frame.W == 0 || g.frame.H == 0:
		return f.corrupt("it holds no image")
	case f.palette == nil:
		return f.corrupt("its palette is missing")
	case g.literalBits < 2 || g.literalBits > 8:
		return f.corrupt(damagedData)
	}
	// The canvas grows to hold the frame.
	w, h := int(binary.LittleEndian.Uint16(f.data[6:])), int(binary.LittleEndian.Uint16(f.data[8:]))
	return f.setSize(max(w, g.frame.X+g.frame.W), max(h, g.frame.Y+g.frame.H))
}

func (f *File) readGIFFrame(data []byte) (rest []byte, ok bool) {
	const descriptorBytes, interlacedFlag = 10, 0x40
	if len(data) < descriptorBytes {
		return nil, false
	}
	flags := data[9]
	palette, rest, ok := cutGIFPalette(data[descriptorBytes:], flags)
	if !ok || len(rest) == 0 {
		return nil, false
	}
	if g := &f.gif; g.blocks == nil {
		field := func(at int) int { return int(binary.LittleEndian.Uint16(data[at:])) }
		g.frame = raster.Rect{X: field(1), Y: field(3), W: field(5), H: field(7)}
		g.interlaced, g.literalBits, g.blocks = flags&interlacedFlag != 0, int(rest[0]), rest[1:]
		if palette != nil {
			f.palette = palette
		}
	}
	return skipGIFBlocks(rest[1:])
}

// cutGIFPalette splits off the palette that a descriptor's flags announce, if any.
func cutGIFPalette(data []byte, flags byte) (palette, rest []byte, ok bool) {
	if flags&0x80 == 0 {
		return nil, data, true
	}
	size := 3 << (flags&7 + 1)
	if size > len(data) {
		return nil, nil, false
	}
	return data[:size], data[size:], true
}

// skipGIFBlocks passes a run of blocks, which an empty one ends.
func skipGIFBlocks(data []byte) (rest []byte, ok bool) {
	for at := 0; at < len(data); at += 1 + int(data[at]) {
		if data[at] == 0 {
			return data[at+1:], true
		}
	}
	return nil, false
}

func (d *Decoder) decodeGIF(f *File, r raster.Rect) (raster.Pixels, error) {
	g := &f.gif
	joined := d.compressed.Take(len(g.blocks))[:0]
	for rest := g.blocks; rest[0] != 0; rest = rest[1+int(rest[0]):] {
		joined = append(joined, rest[1:1+int(rest[0])]...)
	}
	codes := lzw.NewReader(bytes.NewReader(joined), lzw.LSB, g.literalBits)
	indices := d.rows.TakePixels(g.frame.W, g.frame.H, 1)
	passes := wholeImage
	if g.interlaced {
		passes = []lattice{{0, 0, 1, 8}, {0, 4, 1, 8}, {0, 2, 1, 4}, {0, 1, 1, 2}}
	}
	for _, pass := range passes {
		for y := pass.y; y < g.frame.H; y += pass.dy {
			if _, err := io.ReadFull(codes, indices.Row(y)); err != nil {
				return raster.Pixels{}, f.corrupt(damagedData)
			}
		}
	}
	row := d.row.Take(f.w)
	return d.convertRows(f, r, func(y int) ([]byte, error) {
		for x := range row {
			row[x] = g.background
		}
		if y -= g.frame.Y; y >= 0 && y < g.frame.H {
			copy(row[g.frame.X:], indices.Row(y))
		}
		return row, nil
	})
}
