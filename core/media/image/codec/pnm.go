package codec

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"

	"headrace/core/media/image/raster"
)

// pnmHeader describes a PBM, PGM or PPM file.
type pnmHeader struct {
	text    bool // the samples are written in decimal
	bitmap  bool // 1 is black and 0 is white
	white   int  // the largest sample
	samples []byte
}

const pnmSpace = " \t\n\v\f\r"

// pnmSignatures lists the ways in which a file may start, if its kind is one of the digits.
func pnmSignatures(digits string) (signatures []string) {
	for _, digit := range digits {
		for _, next := range pnmSpace + "#" {
			signatures = append(signatures, "P"+string(digit)+string(next))
		}
	}
	return signatures
}

func isPNMSpace(b byte) bool { return strings.IndexByte(pnmSpace, b) >= 0 }

// skipPNMComment stops at the end of the comment's line.
func skipPNMComment(data []byte) []byte {
	if len(data) == 0 || data[0] != '#' {
		return data
	}
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
		return data[end:]
	}
	return nil
}

// readPNMNumber reads up to that many digits, after any spaces and comments.
func (f *File) readPNMNumber(data *[]byte, digits int) (int, error) {
	rest := skipPNMComment(*data)
	for len(rest) > 0 && isPNMSpace(rest[0]) {
		rest = skipPNMComment(rest[1:])
	}
	if len(rest) == 0 {
		return 0, f.truncated()
	}
	value, n := 0, 0
	for ; n < min(len(rest), digits) && rest[n]-'0' <= 9; n++ {
		value = value*10 + int(rest[n]-'0')
	}
	if n == 0 {
		return 0, f.corrupt("something else stands where a number should")
	}
	*data = rest[n:]
	return value, nil
}

const maxPNMDigits = 12

func (f *File) openPNM() (err error) {
	kind, rest, p := f.data[1], f.data[2:], &f.pnm
	p.text, p.bitmap = kind <= '3', kind == '1' || kind == '4'
	fields := []int{0, 0, 1}
	for i := 0; i < len(fields) && (i < 2 || !p.bitmap); i++ {
		if fields[i], err = f.readPNMNumber(&rest, maxPNMDigits); err != nil {
			return err
		}
	}
	if err := f.setSize(fields[0], fields[1]); err != nil {
		return err
	}
	if rest = skipPNMComment(rest); len(rest) == 0 {
		return f.truncated()
	}
	if p.white, p.samples = fields[2], rest[1:]; p.white < 1 || p.white > math.MaxUint16 || !isPNMSpace(rest[0]) {
		return f.corrupt("its header is damaged")
	}
	f.layout = layout{depth: 8, samples: 1}
	if kind == '3' || kind == '6' {
		f.samples = 3
	}
	if p.bitmap {
		f.depth = 1
	} else if p.white > math.MaxUint8 {
		f.depth = 16
	}
	size := f.rowBytes(f.w) * f.h
	if p.text {
		size = f.w * f.h * f.samples
	}
	if len(p.samples) < size {
		return f.truncated()
	}
	// One space ends the header. A program on Windows may have written two, which the size of the rest then shows.
	if !p.text && len(p.samples) == size+1 && matches(rest, "\r\n") {
		p.samples = rest[2:]
	}
	return nil
}

// parsePNMText writes the samples to out as the binary form of the format has them.
func (f *File) parsePNMText(out []byte) error {
	rest, digits := f.pnm.samples, maxPNMDigits
	if f.pnm.bitmap {
		digits = 1
	}
	clear(out)
	for y := range f.h {
		row := out[y*f.rowBytes(f.w):]
		for i := range f.w * f.samples {
			value, err := f.readPNMNumber(&rest, digits)
			switch {
			case err != nil:
				return err
			case value > f.pnm.white:
				return f.corrupt(overWhite)
			case f.depth == 1:
				row[i/8] |= byte(value) << (7 - i%8)
			case f.depth == 8:
				row[i] = byte(value)
			default:
				binary.BigEndian.PutUint16(row[2*i:], uint16(value))
			}
		}
	}
	return nil
}

const overWhite = "a sample is over the largest value that its header allows"

func (d *Decoder) decodePNM(f *File, r raster.Rect) (raster.Pixels, error) {
	p, stride := &f.pnm, f.rowBytes(f.w)
	rows := p.samples
	if p.text {
		rows = d.rows.Take(stride * f.h)
		if err := f.parsePNMText(rows); err != nil {
			return raster.Pixels{}, err
		}
	}
	// Labels and 16-bit results are the stored numbers. A 16-bit grey sample keeps its high byte, as in a PNG.
	stored := p.white == math.MaxUint8 || f.mode == Index || f.depth == 16 && f.wide || p.white == math.MaxUint16 && f.samples == 1
	row := d.row.Take(stride)
	return d.convertRows(f, r, func(y int) ([]byte, error) {
		in := rows[y*stride:][:stride]
		switch {
		case p.bitmap:
			copy(row, in)
			invert(row[:stride])
		case stored:
			return in, nil
		case !scalePNM(row, in, f.depth/8, p.white):
			return nil, f.corrupt(overWhite)
		}
		return row, nil
	})
}

// scalePNM sets the first byte of each sample to its level out of 255. It reports whether none was over white.
func scalePNM(out, in []byte, size, white int) bool {
	for i := 0; i < len(in); i += size {
		value := int(in[i])
		if size == 2 {
			value = int(binary.BigEndian.Uint16(in[i:]))
		}
		if value > white {
			return false
		}
		out[i] = byte(math.RoundToEven(float64(value) / float64(white) * 255))
	}
	return true
}

func invert(row []byte) {
	for i, v := range row {
		row[i] = ^v
	}
}
