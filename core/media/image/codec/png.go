package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"headrace/core/media/image/raster"
)

const (
	pngSignature = "\x89PNG\r\n\x1a\n"

	// Deflate cannot expand by more than this, so a small file cannot claim a large buffer.
	maxInflation = 1032
)

// PNG's colour types.
const (
	pngGrey      = 0
	pngRGB       = 2
	pngPalette   = 3
	pngGreyAlpha = 4
	pngRGBA      = 6
)

type pngHeader struct {
	colour     int
	interlaced bool
	dataChunks []byte // from the first IDAT chunk on
	dataBytes  int
}

// nextChunk splits off a chunk's type and body, and its checksum. ok is false if it is incomplete.
func nextChunk(data []byte) (chunk []byte, sum uint32, rest []byte, ok bool) {
	if len(data) < 12 || int(binary.BigEndian.Uint32(data)) > len(data)-12 {
		return nil, 0, nil, false
	}
	end := 8 + int(binary.BigEndian.Uint32(data))
	return data[4:end], binary.BigEndian.Uint32(data[end:]), data[end+4:], true
}

// openPNG walks every chunk, and verifies those that decide the pixels. Decoding may then stop early.
func (f *File) openPNG() error {
	p := &f.png
	for data := f.data[len(pngSignature):]; ; {
		chunk, sum, rest, ok := nextChunk(data)
		if !ok {
			return f.truncated()
		}
		body, decidesPixels := chunk[4:], true
		switch string(chunk[:4]) {
		case "IHDR":
			if err := f.readPNGHeader(body); err != nil {
				return err
			}
		case "PLTE":
			f.palette = body
		case "tRNS":
			f.transparency = body
		case "IDAT":
			if p.dataChunks == nil {
				p.dataChunks = data
			}
			p.dataBytes += len(body)
		case "eXIf":
			f.exif, decidesPixels = body, false
		case "CgBI":
			return errors.New("is a PNG in Apple's private CgBI form (save it again as a standard PNG)")
		case "IEND":
			return f.checkPNG()
		default:
			decidesPixels = false
		}
		if decidesPixels && crc32.ChecksumIEEE(chunk) != sum {
			return f.corrupt("the checksum of its " + string(chunk[:4]) + " chunk is wrong")
		}
		data = rest
	}
}

func (f *File) readPNGHeader(body []byte) error {
	p := &f.png
	if len(body) != 13 || body[10] != 0 || body[11] != 0 || body[12] > 1 {
		return f.corrupt("its header is damaged")
	}
	f.depth, p.colour, p.interlaced = int(body[8]), int(body[9]), body[12] == 1
	depths := 0 // the depths are powers of two, so they serve as their own flags
	switch p.colour {
	case pngGrey:
		f.samples, depths = 1, 1|2|4|8|16
	case pngPalette:
		f.samples, depths = 1, 1|2|4|8
	case pngGreyAlpha:
		f.samples, depths = 2, 8|16
	case pngRGB:
		f.samples, depths = 3, 8|16
	case pngRGBA:
		f.samples, depths = 4, 8|16
	}
	if f.depth&depths == 0 || f.depth&(f.depth-1) != 0 {
		return f.corrupt(fmt.Sprintf("colour type %d with %d bits does not exist", p.colour, f.depth))
	}
	return f.setSize(int(binary.BigEndian.Uint32(body)), int(binary.BigEndian.Uint32(body[4:])))
}

func (f *File) checkPNG() error {
	switch p := &f.png; {
	case f.samples == 0 || p.dataBytes == 0:
		return f.corrupt("it holds no image")
	case p.colour == pngPalette && len(f.palette) < 3:
		return f.corrupt("its palette is missing")
	case p.colour != pngPalette:
		f.palette = nil // It only suggests colours for a poor display.
	}
	return nil
}

// A lattice is the set of pixels in one pass of a PNG: every dx-th from x, in every dy-th row from y.
type lattice struct{ x, y, dx, dy int }

var (
	wholeImage = []lattice{{0, 0, 1, 1}}
	adam7      = []lattice{{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4}, {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}}
)

// count is the number of the lattice's columns and rows in an image of w by h.
func (l lattice) count(w, h int) (columns, rows int) {
	return raster.CeilDiv(w-l.x, l.dx), raster.CeilDiv(h-l.y, l.dy)
}

// decodePNG decodes the region r. Unless the file is interlaced, it inflates nothing below r,
// where package image/png would decode all of the image into memory of its own.
func (d *Decoder) decodePNG(f *File, r raster.Rect) (raster.Pixels, error) {
	p := &f.png
	passes, height := wholeImage, r.Y+r.H
	if p.interlaced {
		passes, height = adam7, f.h
	}
	total := 0
	for _, pass := range passes {
		if columns, rows := pass.count(f.w, height); columns > 0 {
			total += rows * (1 + f.rowBytes(columns))
		}
	}
	if total/maxInflation > p.dataBytes {
		return raster.Pixels{}, f.corrupt("it has too little data for its size")
	}
	// Filters look at the row above, so a spare row comes first.
	at := 1 + f.rowBytes(f.w)
	raw := d.rows.Take(at + total)
	if !d.inflate(raw[at:], total, d.gatherPNGData(p)) {
		return raster.Pixels{}, f.corrupt(damagedData)
	}

	var colours converter
	colours.prepare(f)
	var out raster.Pixels
	if !colours.unchanged || p.interlaced {
		out = d.converted.TakePixels(r.W, r.H, colours.pixelBytes())
	}
	for _, pass := range passes {
		columns, rows := pass.count(f.w, height)
		if columns == 0 || rows == 0 {
			continue
		}
		stride := 1 + f.rowBytes(columns)
		left, top := pass.count(r.X, r.Y)
		right, bottom := pass.count(r.X+r.W, r.Y+r.H)
		// A filter looks only up and to the left, so what lies right of r or below it stays filtered.
		clear(raw[at-stride : at])
		if !unfilter(raw[at-stride:], stride, f.rowBytes(right), bottom, max(f.samples*f.depth/8, 1)) {
			return raster.Pixels{}, f.corrupt("a row has an unknown filter")
		}
		if out.Data == nil {
			return raster.Pixels{Data: raw[at+1:], W: f.w, H: height, Channels: f.samples, Stride: stride}.Crop(r), nil
		}
		for y := top; y < bottom && left < right; y++ {
			to := out.Row(pass.y + y*pass.dy - r.Y)[(pass.x+left*pass.dx-r.X)*out.Channels:]
			if err := colours.convert(to, pass.dx*out.Channels, raw[at+y*stride+1:], left, right); err != nil {
				return raster.Pixels{}, err
			}
		}
		at += rows * stride
	}
	return out, nil
}

// gatherPNGData joins the IDAT chunks. Slack follows the result, within its capacity.
func (d *Decoder) gatherPNGData(p *pngHeader) []byte {
	joined := d.compressed.Take(p.dataBytes)[:0]
	for rest := p.dataChunks; len(joined) < p.dataBytes; {
		var chunk []byte
		if chunk, _, rest, _ = nextChunk(rest); string(chunk[:4]) == "IDAT" {
			joined = append(joined, chunk[4:]...)
		}
	}
	return joined
}
