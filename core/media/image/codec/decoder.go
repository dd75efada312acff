package codec

import (
	"headrace/arrowio/mem"
	"headrace/core/media/image/raster"
)

// A Decoder is the scratch memory for decoding one image at a time. Its zero value is ready to be attached.
type Decoder struct {
	compressed   raster.Buffer // entropy-coded data, gathered into one run
	coefficients raster.Buffer // all of a JPEG that has several scans
	filtered     raster.Buffer // a PNG's inflated rows
	decoded      raster.Buffer
	upright      raster.Buffer
	jpeg         *jpegState
	inflater     inflater
}

func (d *Decoder) buffers() [5]*raster.Buffer {
	return [...]*raster.Buffer{&d.compressed, &d.coefficients, &d.filtered, &d.decoded, &d.upright}
}

// Attach names the account from which Decode claims its memory.
func (d *Decoder) Attach(a *mem.Account) {
	for _, b := range d.buffers() {
		b.Attach(a)
	}
}

// Detach gives back what was claimed.
func (d *Decoder) Detach() {
	for _, b := range d.buffers() {
		b.Detach()
	}
}

// Decode returns the region r of the upright image, as shrunk by 1 or, if the file can shrink, by 2, 4 or 8. The
// pixels are valid until the next Decode or Detach. If a claim is refused, it panics with raster.Refusal.
func (d *Decoder) Decode(f *File, r raster.Rect, shrink int) (p raster.Pixels, err error) {
	w, h := f.Size()
	r = f.orientation.stored(r, raster.CeilDiv(w, shrink), raster.CeilDiv(h, shrink))
	if f.isJPEG {
		p, err = d.decodeJPEG(f, r, shrink, usablePatches())
	} else {
		p, err = d.decodePNG(f, r)
	}
	if err != nil || f.orientation == (orientation{}) {
		return p, err
	}
	return f.orientation.apply(p, &d.upright), nil
}
