package codec

import (
	"encoding/binary"
	"fmt"

	"headrace/core/media/image/raster"
)

// A layout says how a row holds its pixels. It is PNG's, to which the other formats bring their rows: grey, grey and
// alpha, RGB or RGBA, with the high bits and bytes first.
type layout struct {
	depth, samples int
	palette        []byte // red, green and blue for each index; nil unless the one sample is an index
	transparency   []byte // the alpha of each index, or else one transparent colour as two bytes a sample
}

func (l *layout) rowBytes(columns int) int { return raster.CeilDiv(columns*l.samples*l.depth, 8) }

// A converter turns a file's samples into the mode wanted, as Pillow does: alpha is dropped rather than
// blended, and 16-bit samples keep their high byte unless the result has 16 bits too.
type converter struct {
	depth, samples int
	mode           Mode
	wide           bool         // both the samples and the result have 16 bits
	unchanged      bool         // the samples are already the pixels
	key            []byte       // the transparent colour, as two bytes a sample
	table          [256][4]byte // pixel by sample, for one sample of up to 8 bits
}

func luma[T byte | uint16](r, g, b T) T {
	return T((int(r)*19595 + int(g)*38470 + int(b)*7471 + 0x8000) >> 16)
}

func (c *converter) prepare(f *File) {
	l, m := &f.layout, f.mode
	c.depth, c.samples, c.mode, c.wide = l.depth, l.samples, m, f.wide && l.depth == 16
	c.unchanged = l.depth == 8 && l.samples == m.Channels() && (l.palette == nil || m == Index)
	if m == RGBA && l.palette == nil && l.samples%2 == 1 && len(l.transparency) == 2*l.samples {
		c.key = l.transparency
	}
	if c.unchanged || l.samples > 1 || l.depth > 8 {
		return
	}
	for i := range 1 << l.depth {
		pixel := [4]byte{3: 255}
		switch {
		case m == Index:
			pixel[0] = byte(i)
		case l.palette == nil:
			level := byte(i * 255 / (1<<l.depth - 1))
			pixel = [4]byte{level, level, level, 255}
			if c.key != nil && int(binary.BigEndian.Uint16(c.key)) == i {
				pixel[3] = 0
			}
		default:
			if 3*i+3 <= len(l.palette) {
				copy(pixel[:3], l.palette[3*i:])
			}
			if i < len(l.transparency) {
				pixel[3] = l.transparency[i]
			}
			if m == L {
				pixel[0] = luma(pixel[0], pixel[1], pixel[2])
			}
		}
		c.table[i] = pixel
	}
}

// pixelBytes is the size of a converted pixel.
func (c *converter) pixelBytes() int {
	if c.wide {
		return 2 * c.mode.Channels()
	}
	return c.mode.Channels()
}

// convert writes the row's pixels left to right-1 to out, step bytes apart.
func (c *converter) convert(out []byte, step int, row []byte, left, right int) error {
	channels := c.mode.Channels()
	switch {
	case c.unchanged && step == channels:
		copy(out, row[left*channels:right*channels])
	case c.wide:
		c.convertWide(out, step, row, left, right)
	case c.samples == 1 && c.depth <= 8 && !c.unchanged:
		c.lookUp(out, step, row, left, right)
	case c.depth == 8 && c.samples >= 3 && c.mode == RGB:
		copyRGB(out, step, row[left*c.samples:right*c.samples], c.samples)
	default:
		size := c.depth / 8
		for x, to := left, 0; x < right; x, to = x+1, to+step {
			in := row[x*c.samples*size:]
			pixel := c.pixel(in, size)
			if c.mode == Index && size == 2 {
				if pixel[0] = in[1]; in[0] != 0 {
					return fmt.Errorf(`has the label %s, which does not fit in 8 bits (pass dtype="uint16" to decode_image)`,
						raster.Grouped(int(binary.BigEndian.Uint16(in))))
				}
			}
			put(out[to:], &pixel, channels)
		}
	}
	return nil
}

func (c *converter) convertWide(out []byte, step int, row []byte, left, right int) {
	channels, sample := c.mode.Channels(), binary.BigEndian.Uint16
	if c.samples == 1 && channels == 1 {
		for x, to := left, 0; x < right; x, to = x+1, to+step {
			binary.NativeEndian.PutUint16(out[to:], sample(row[2*x:]))
		}
		return
	}
	for x, to := left, 0; x < right; x, to = x+1, to+step {
		in := row[2*x*c.samples:]
		first := sample(in)
		pixel := [4]uint16{first, first, first, 0xffff}
		if c.samples >= 3 {
			pixel[1], pixel[2] = sample(in[2:]), sample(in[4:])
			if c.mode == L {
				pixel[0] = luma(first, pixel[1], pixel[2])
			}
		}
		if c.samples%2 == 0 {
			pixel[3] = sample(in[2*c.samples-2:])
		} else if c.key != nil && c.isKey(in, 2) {
			pixel[3] = 0
		}
		for i, v := range pixel[:channels] {
			binary.NativeEndian.PutUint16(out[to+2*i:], v)
		}
	}
}

func (c *converter) lookUp(out []byte, step int, row []byte, left, right int) {
	depth, mask, table := uint(c.depth), byte(1<<c.depth-1), &c.table
	bit, end := uint(left)*depth, uint(right)*depth
	sample := func(bit uint) byte { return row[bit/8] >> (-(bit + depth) % 8) & mask }
	switch channels := c.mode.Channels(); {
	case channels == 1:
		for to := 0; bit < end; bit, to = bit+depth, to+step {
			out[to] = table[sample(bit)][0]
		}
	case step == channels:
		// One move a pixel, whose surplus the next overwrites. The last has no next.
		for ; bit < end-depth; bit, out = bit+depth, out[step:] {
			*(*[4]byte)(out) = table[sample(bit)]
		}
		put(out, &table[sample(bit)], channels)
	default:
		for to := 0; bit < end; bit, to = bit+depth, to+step {
			put(out[to:], &table[sample(bit)], channels)
		}
	}
}

func copyRGB(out []byte, step int, in []byte, samples int) {
	for from, to := 0, 0; from+3 <= len(in); from, to = from+samples, to+step {
		*(*[3]byte)(out[to : to+3]) = [3]byte(in[from : from+3])
	}
}

func (c *converter) pixel(in []byte, size int) [4]byte {
	pixel := [4]byte{in[0], in[0], in[0], 255}
	if c.samples >= 3 {
		pixel[1], pixel[2] = in[size], in[2*size]
		if c.mode == L {
			pixel[0] = luma(in[0], in[size], in[2*size])
		}
	}
	if c.samples%2 == 0 {
		pixel[3] = in[(c.samples-1)*size]
	} else if c.key != nil && c.isKey(in, size) {
		pixel[3] = 0
	}
	return pixel
}

func (c *converter) isKey(in []byte, size int) bool {
	if size == 2 {
		return string(in[:len(c.key)]) == string(c.key)
	}
	return [6]byte(c.key) == [6]byte{0, in[0], 0, in[1], 0, in[2]}
}

func put(out []byte, pixel *[4]byte, channels int) {
	switch channels {
	case 1:
		out[0] = pixel[0]
	case 3:
		out[2], out[1], out[0] = pixel[2], pixel[1], pixel[0]
	default:
		*(*[4]byte)(out) = *pixel
	}
}

// convertRows converts the region r. row returns row y in the file's layout, and is called from the top down.
func (d *Decoder) convertRows(f *File, r raster.Rect, row func(y int) ([]byte, error)) (raster.Pixels, error) {
	var c converter
	c.prepare(f)
	out := d.converted.TakePixels(r.W, r.H, c.pixelBytes())
	for y := range r.H {
		in, err := row(r.Y + y)
		if err == nil {
			err = c.convert(out.Row(y), out.Channels, in, r.X, r.X+r.W)
		}
		if err != nil {
			return raster.Pixels{}, err
		}
	}
	return out, nil
}

// widen gives 8-bit pixels 16 bits. White stays white, and a label keeps its number.
func widen(p raster.Pixels, m Mode, into *raster.Buffer) raster.Pixels {
	factor := uint16(0xffff / 0xff)
	if m == Index {
		factor = 1
	}
	out := into.TakePixels(p.W, p.H, 2*p.Channels)
	for y := range p.H {
		to := out.Row(y)
		for i, v := range p.Row(y) {
			binary.NativeEndian.PutUint16(to[2*i:], uint16(v)*factor)
		}
	}
	return out
}
