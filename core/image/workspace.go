package image

import "sync"

// maxKeptBytes is the largest buffer that a workspace keeps for the next image.
const maxKeptBytes = 64 << 20

// A workspace is the scratch memory of one Run. It is all in Go's heap, so the collector frees idle ones.
type workspace struct {
	compressed buffer // entropy-coded data, gathered into one run
	filtered   buffer // a PNG's inflated rows
	decoded    buffer
	upright    buffer
	canvases   [2]buffer // results between passes; each pass reads one and writes the other
	rows       buffer
	x, y       axis
	jpeg       *jpegState
	inflater   inflater
	frame      frame
	shape      [3]int
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (w *workspace) release() {
	w.frame = frame{} // it points into the caller's memory
	for _, b := range [...]*buffer{&w.compressed, &w.filtered, &w.decoded, &w.upright, &w.canvases[0], &w.canvases[1], &w.rows} {
		if len(*b) > maxKeptBytes {
			*b = nil
		}
	}
	for _, a := range [...]*axis{&w.x, &w.y} {
		if cap(a.weights)*2 > maxKeptBytes {
			*a = axis{}
		}
	}
	workspaces.Put(w)
}

type buffer []byte

// take returns n bytes of stale content, and slack after them.
func (b *buffer) take(n int) []byte {
	if len(*b) < n+slack {
		*b = make([]byte, n+min(n/4, 1<<20)+slack)
	}
	return (*b)[:n+slack]
}

type rect struct{ x, y, w, h int }

// pixels is a view of a uint8 image. data starts at its first pixel, and may run past its last.
type pixels struct {
	data           []byte
	w, h, channels int
	stride         int
}

func (b *buffer) image(w, h, channels int) pixels {
	return pixels{b.take(w * h * channels), w, h, channels, w * channels}
}

func (p pixels) crop(r rect) pixels {
	return pixels{p.data[r.y*p.stride+r.x*p.channels:], r.w, r.h, p.channels, p.stride}
}

func (p pixels) row(y int) []byte { return p.data[y*p.stride:][:p.w*p.channels] }

func roundUp(n, unit int) int { return ceilDiv(n, unit) * unit }
func ceilDiv(n, d int) int    { return (n + d - 1) / d }
