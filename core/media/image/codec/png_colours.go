package codec

import (
	"encoding/binary"
	"fmt"

	"headrace/core/media/image/raster"
)

// pngColours converts a PNG's samples to the mode wanted, as Pillow does: alpha is dropped rather than
// blended, and 16-bit samples keep their high byte.
type pngColours struct {
	depth, samples int
	mode           Mode
	unchanged      bool         // the samples are already the pixels
	key            []byte       // the transparent colour, as two bytes a sample
	table          [256][4]byte // pixel by sample, for one sample of up to 8 bits
}

func luma(r, g, b byte) byte { return byte((int(r)*19595 + int(g)*38470 + int(b)*7471 + 0x8000) >> 16) }

func (c *pngColours) prepare(p *pngHeader, m Mode) {
	c.depth, c.samples, c.mode = p.depth, p.samples, m
	c.unchanged = p.depth == 8 && p.samples == m.Channels() && (p.colour != pngPalette || m == Index)
	if m == RGBA && (p.colour == pngGrey || p.colour == pngRGB) && len(p.transparency) == 2*p.samples {
		c.key = p.transparency
	}
	if c.unchanged || p.samples > 1 || p.depth > 8 {
		return
	}
	for i := range 1 << p.depth {
		pixel := [4]byte{3: 255}
		switch {
		case m == Index:
			pixel[0] = byte(i)
		case p.colour == pngGrey:
			level := byte(i * 255 / (1<<p.depth - 1))
			pixel = [4]byte{level, level, level, 255}
			if c.key != nil && int(binary.BigEndian.Uint16(c.key)) == i {
				pixel[3] = 0
			}
		case 3*i+3 <= len(p.palette):
			copy(pixel[:3], p.palette[3*i:])
			if i < len(p.transparency) {
				pixel[3] = p.transparency[i]
			}
			if m == L {
				pixel[0] = luma(pixel[0], pixel[1], pixel[2])
			}
		}
		c.table[i] = pixel
	}
}

// convert writes the row's pixels left to right-1 to out, step bytes apart.
func (c *pngColours) convert(out []byte, step int, row []byte, left, right int) error {
	channels := c.mode.Channels()
	switch {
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
					return fmt.Errorf(`is a 16-bit PNG with the label %s, and mode="index" holds 0 to 255 `+
						"(decode it with Pillow in a map function)", raster.Grouped(int(binary.BigEndian.Uint16(in))))
				}
			}
			put(out[to:], &pixel, channels)
		}
	}
	return nil
}

func (c *pngColours) lookUp(out []byte, step int, row []byte, left, right int) {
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

func (c *pngColours) pixel(in []byte, size int) [4]byte {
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

func (c *pngColours) isKey(in []byte, size int) bool {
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
