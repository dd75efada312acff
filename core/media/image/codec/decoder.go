package codec

import (
	"headrace/arrowio/inflate"
	"headrace/arrowio/mem"
	"headrace/core/media/image/raster"
)

// A Decoder is the scratch memory for decoding one image at a time. Its zero value is ready to be attached.
type Decoder struct {
	compressed   raster.Buffer // entropy-coded data, gathered into one run
	coefficients raster.Buffer // all of a JPEG that has several scans, or the scratch of jpeg_baseline.h
	embedded     raster.Buffer // a TIFF's block, as its decompressor needs it
	rows         raster.Buffer // decompressed, but still as the file arranges them
	row          raster.Buffer // one of those, in the file's layout
	decoded      raster.Buffer // by a library
	converted    raster.Buffer
	widened      raster.Buffer
	upright      raster.Buffer
	jpeg         *jpegState
	inflater     *inflate.Prefix
	account      *mem.Account
}

func (d *Decoder) buffers() [9]*raster.Buffer {
	return [...]*raster.Buffer{
		&d.compressed, &d.coefficients, &d.embedded, &d.rows, &d.row, &d.decoded, &d.converted, &d.widened, &d.upright,
	}
}

// Attach names the account from which Decode claims its memory.
func (d *Decoder) Attach(a *mem.Account) {
	d.account = a
	for _, b := range d.buffers() {
		b.Attach(a)
	}
}

// Detach gives back what was claimed.
func (d *Decoder) Detach() {
	d.account = nil
	for _, b := range d.buffers() {
		b.Detach()
	}
}

// claim counts n bytes that a library is about to allocate for itself, until unclaim.
func (d *Decoder) claim(n int) {
	if d.account.Claim(n) != nil {
		d.unclaim(n)
		panic(raster.Refusal{})
	}
}

func (d *Decoder) unclaim(n int) { _ = d.account.Claim(-n) }

// Decode returns the region r of the upright image, as shrunk by 1 or, if the file can shrink, by 2, 4 or 8. The
// pixels are valid until the next Decode or Detach. If a claim is refused, it panics with raster.Refusal.
//
// With Options.Wide, a sample is two of the result's channels: the bytes of a uint16.
func (d *Decoder) Decode(f *File, r raster.Rect, shrink int) (p raster.Pixels, err error) {
	w, h := f.Size()
	r = f.orientation.stored(r, raster.CeilDiv(w, shrink), raster.CeilDiv(h, shrink))
	if f.isJPEG() {
		p, err = d.decodeJPEG(f, r, shrink, usablePatches())
	} else {
		p, err = f.format.decode(d, f, r)
	}
	if err != nil {
		return p, err
	}
	if f.wide && p.Channels == f.mode.Channels() {
		p = widen(p, f.mode, &d.widened)
	}
	if f.orientation != (orientation{}) {
		p = f.orientation.apply(p, &d.upright)
	}
	return p, nil
}
