package codec

import (
	"encoding/binary"
	"errors"

	"headrace/core/media/image/codec/vp8"
	"headrace/core/media/image/raster"
)

// webpHeader describes the picture of a WebP file, which for an animation is its first frame.
type webpHeader struct {
	frame     raster.Rect // its place on the canvas
	colours   []byte      // its VP8 or VP8L chunk
	withAlpha []byte      // the same, from the ALPH chunk on if there is one
	body      []byte      // of that VP8 or VP8L chunk
	lossless  bool
	hasAlpha  bool
	extended  bool // a VP8X chunk has given the canvas's size
}

const (
	riffHeaderBytes  = 12
	chunkHeaderBytes = 8
	frameHeaderBytes = 16
	webpAlphaFlag    = 0x10
)

func uint24(b []byte) int { return int(b[0]) | int(b[1])<<8 | int(b[2])<<16 }

func (f *File) openWebP() error {
	end := chunkHeaderBytes + int(binary.LittleEndian.Uint32(f.data[4:]))
	if end > len(f.data) {
		return f.truncated()
	}
	if err := f.readWebPChunks(f.data[riffHeaderBytes:max(end, riffHeaderBytes)], true); err != nil {
		return err
	}
	switch h := &f.webp; {
	case h.colours == nil:
		return f.corrupt("it holds no image")
	case h.frame.X+h.frame.W > f.w || h.frame.Y+h.frame.H > f.h:
		return f.corrupt("its headers disagree about its size")
	case f.mode == Index:
		return errors.New(`is a WebP, but mode="index" needs a palette or grey image (save masks as PNG, or use mode="L" and as_mask)`)
	}
	f.layout = layout{depth: 8, samples: 3}
	if f.mode == RGBA && f.webp.hasAlpha {
		f.samples = 4
	}
	return nil
}

// readWebPChunks walks the chunks of the file, or those of one frame.
func (f *File) readWebPChunks(data []byte, outermost bool) error {
	h, alphaAt := &f.webp, -1
	for at := 0; at < len(data); {
		if len(data)-at < chunkHeaderBytes {
			return f.corrupt("a chunk is incomplete")
		}
		end := at + chunkHeaderBytes + int(binary.LittleEndian.Uint32(data[at+4:]))
		if end > len(data) {
			return f.corrupt("a chunk is incomplete")
		}
		var err error
		switch name, body := string(data[at:at+4]), data[at+chunkHeaderBytes:end]; {
		case name == "EXIF":
			f.exif = body
		case h.colours != nil:
		case name == "VP8X" && len(body) >= 10:
			h.extended, h.hasAlpha = true, body[0]&webpAlphaFlag != 0
			err = f.setSize(1+uint24(body[4:]), 1+uint24(body[7:]))
		case name == "ANMF" && len(body) >= frameHeaderBytes && outermost:
			h.frame.X, h.frame.Y = 2*uint24(body), 2*uint24(body[3:])
			err = f.readWebPChunks(body[frameHeaderBytes:], false)
		case name == "ALPH":
			alphaAt = at
		case name == "VP8 " || name == "VP8L":
			// libwebp may look at the byte that pads a chunk.
			padded := min(end+end%2, len(data))
			h.colours, h.withAlpha, h.body, h.lossless = data[at:padded], data[at:padded], body, name == "VP8L"
			if alphaAt >= 0 && !h.lossless {
				h.withAlpha = data[alphaAt:padded]
			}
			err = f.readWebPPictureHeader(body, outermost)
		}
		if err != nil {
			return err
		}
		at = end + end%2
	}
	return nil
}

func (f *File) readWebPPictureHeader(body []byte, still bool) error {
	const sideMask = 1<<14 - 1
	h := &f.webp
	switch {
	case h.lossless && len(body) >= 5 && body[0] == 0x2f:
		bits := int(binary.LittleEndian.Uint32(body[1:]))
		h.frame.W, h.frame.H = 1+bits&sideMask, 1+bits>>14&sideMask
		if still {
			h.hasAlpha = bits>>28&1 == 1
		}
	case !h.lossless && matches(body, "???\x9d\x01\x2a????"):
		h.frame.W, h.frame.H = int(binary.LittleEndian.Uint16(body[6:]))&sideMask, int(binary.LittleEndian.Uint16(body[8:]))&sideMask
	}
	switch {
	case h.frame.W == 0 || h.frame.H == 0:
		return f.corrupt("its header is damaged")
	case !h.extended:
		return f.setSize(h.frame.W, h.frame.H)
	case still && (h.frame.W != f.w || h.frame.H != f.h):
		return f.corrupt("its headers disagree about its size")
	}
	return nil
}

func (d *Decoder) decodeWebP(f *File, r raster.Rect) (raster.Pixels, error) {
	h := &f.webp
	inside := r.Intersect(h.frame)
	var picture raster.Pixels
	if inside.W > 0 {
		var err error
		inFrame := raster.Rect{X: inside.X - h.frame.X, Y: inside.Y - h.frame.Y, W: inside.W, H: inside.H}
		if picture, err = d.decodeWebPPicture(f, inFrame); err != nil {
			return picture, err
		}
	}
	if inside == r && f.samples == f.mode.Channels() {
		return picture, nil
	}
	// The canvas around a frame is transparent black.
	row := d.row.Take(f.rowBytes(r.W))
	return d.convertRows(f, raster.Rect{Y: r.Y, W: r.W, H: r.H}, func(y int) ([]byte, error) {
		clear(row)
		if y >= inside.Y && y < inside.Y+inside.H {
			copy(row[(inside.X-r.X)*f.samples:], picture.Row(y-inside.Y))
		}
		return row, nil
	})
}

// decodeWebPPicture stops after the region's last row, and converts no colours outside the region.
func (d *Decoder) decodeWebPPicture(f *File, r raster.Rect) (raster.Pixels, error) {
	h := &f.webp
	// libwebp's upsampling treats the edge of the region as the edge of the picture, so a pixel of margin is decoded.
	x, y := max(r.X-1, 0)&^1, max(r.Y-1, 0)&^1
	if f.samples == 4 && !h.lossless {
		y = 0 // libwebp skips the alpha above a crop, though the first column's filter depends on it.
	}
	outer := raster.Rect{X: x, Y: y, W: min(r.X+r.W+1, h.frame.W) - x, H: min(r.Y+r.H+1, h.frame.H) - y}
	out := d.decoded.TakePixels(outer.W, outer.H, f.samples)
	done := f.samples == 3 && !h.lossless && vp8.Decode(h.body, h.frame.W, h.frame.H, outer, out, &d.rows)
	if !done && !d.decodeWithLibwebp(h, outer, out) {
		return raster.Pixels{}, f.corrupt(damagedData)
	}
	return out.Crop(raster.Rect{X: r.X - x, Y: r.Y - y, W: r.W, H: r.H}), nil
}

func (d *Decoder) decodeWithLibwebp(h *webpHeader, r raster.Rect, out raster.Pixels) bool {
	// libwebp keeps a few rows of a lossy picture, and all of whatever is lossless, as alpha is.
	data, scratch := h.colours, 128*h.frame.W
	if out.Channels == 4 {
		data = h.withAlpha
	}
	if h.lossless || out.Channels == 4 {
		scratch += 5 * h.frame.W * h.frame.H
	}
	d.claim(scratch)
	defer d.unclaim(scratch)
	return runLibwebp(data, h.frame.W, h.frame.H, r, out)
}
