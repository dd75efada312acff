package codec

import (
	"encoding/binary"
	"fmt"
	"math"

	"headrace/core/media/image/raster"
)

// decodeTIFF decompresses only the blocks that r touches.
func (d *Decoder) decodeTIFF(f *File, r raster.Rect) (raster.Pixels, error) {
	t := f.tiff
	var c converter
	c.prepare(f)
	out := d.converted.TakePixels(r.W, r.H, c.pixelBytes())
	for top := r.Y / t.blockH * t.blockH; top < r.Y+r.H; top += t.blockH {
		for left := r.X / t.blockW * t.blockW; left < r.X+r.W; left += t.blockW {
			planes, err := d.readTIFFPlanes(f, top/t.blockH*t.across+left/t.blockW)
			if err != nil {
				return raster.Pixels{}, err
			}
			part, scratch := r.Intersect(raster.Rect{X: left, Y: top, W: t.blockW, H: t.blockH}), d.row.Take(f.rowBytes(t.blockW))
			from, to := part.X-left, part.X-left+part.W
			for y := part.Y; y < part.Y+part.H; y++ {
				row, err := f.arrangeTIFFRow(scratch, &planes, (y-top)*t.stride(), from, to)
				if err == nil {
					err = c.convert(out.Row(y - r.Y)[(part.X-r.X)*out.Channels:], out.Channels, row, from, to)
				}
				if err != nil {
					return raster.Pixels{}, err
				}
			}
		}
	}
	return out, nil
}

// readTIFFPlanes returns the rows of one place in the image: one block, or one for each sample.
func (d *Decoder) readTIFFPlanes(f *File, block int) (planes [maxTIFFSamples][]byte, err error) {
	t := f.tiff
	size := f.blockRows(block) * t.stride()
	if t.compression == tiffUncompressed && !t.reversedBits {
		size = 0
	}
	room := d.rows.Take(t.planes * size)
	for i := 0; i < t.planes && err == nil; i++ {
		planes[i], err = d.readTIFFBlock(f, i*t.across*t.down+block, room[i*size:(i+1)*size:(i+1)*size])
	}
	return planes, err
}

// arrangeTIFFRow returns the row that starts at an offset in the planes, with its pixels from to to-1 in the file's layout.
func (f *File) arrangeTIFFRow(out []byte, planes *[maxTIFFSamples][]byte, offset, from, to int) ([]byte, error) {
	t := f.tiff
	if t.planes == 1 && t.samples == f.samples && t.bits <= 8 && !t.premultiplied && t.photometric != tiffCMYK {
		row := planes[0][offset:][:t.stride()]
		if t.photometric != tiffWhiteIsZero {
			return row, nil
		} else if t.samples == 1 {
			invert(out[:copy(out, row)])
			return out, nil
		}
	}
	together, size := t.samples/t.planes, t.bits/8
	for x := from; x < to; x++ {
		var pixel [maxTIFFSamples]int
		for i := range t.samples {
			pixel[i] = t.sample(planes[i/together][offset+(x*together+i%together)*size:])
		}
		if pixel[0] < 0 || pixel[0] > math.MaxUint16 {
			return nil, fmt.Errorf("is a TIFF with the value %d, and decode_image holds 0 to 65,535 (decode it in a map function)", pixel[0])
		}
		f.interpretTIFFPixel(&pixel)
		for i, v := range pixel[:f.samples] {
			if f.depth == 8 {
				out[x*f.samples+i] = byte(v)
			} else {
				binary.BigEndian.PutUint16(out[2*(x*f.samples+i):], uint16(v))
			}
		}
	}
	return out, nil
}

func (t *tiffHeader) sample(b []byte) int {
	v := tiffField{b, t.bits / 8, t.offsets.order}.at(0)
	if t.signed && v>>(t.bits-1) == 1 {
		return v - 1<<t.bits
	}
	return v
}

// interpretTIFFPixel turns stored samples into grey or RGB, and straight alpha, with Pillow's arithmetic.
func (f *File) interpretTIFFPixel(pixel *[maxTIFFSamples]int) {
	t, white := f.tiff, 1<<f.depth-1
	switch t.photometric {
	case tiffWhiteIsZero:
		pixel[0] = white - pixel[0]
	case tiffCMYK:
		shift := t.bits - 8
		light := 255 - pixel[3]>>shift
		for i := range 3 {
			pixel[i] = light - (pixel[i]>>shift*light+127)/255
		}
		pixel[3] = pixel[4] >> shift
	}
	if !t.premultiplied {
		return
	}
	shift := 0 // Bits that the result drops are dropped first.
	if !f.wide {
		shift = f.depth - 8
	}
	alpha, opaque := pixel[f.samples-1]>>shift, white>>shift
	for i := range f.samples - 1 {
		if alpha == 0 {
			pixel[i] = 0
		} else {
			pixel[i] = min(pixel[i]>>shift*opaque/alpha, opaque) << shift
		}
	}
}
