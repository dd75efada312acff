package image

import (
	"sync"

	"headrace/arrowio/mem"
)

// maxKeptBytes is the largest buffer that a workspace keeps for the next image, which finds it in the CPU's
// cache. Those are in Go's heap, so the collector frees idle ones. Larger ones come from the account.
const maxKeptBytes = 1 << 20

// A workspace is the scratch memory of one Run.
type workspace struct {
	compressed   buffer // entropy-coded data, gathered into one run
	coefficients buffer // all of a JPEG that has several scans
	filtered     buffer // a PNG's inflated rows
	decoded      buffer
	upright      buffer
	canvases     [2]buffer // results between passes; each pass reads one and writes the other
	rows         buffer
	x, y         axis
	jpeg         *jpegState
	inflater     inflater
	frame        frame
	shape        [3]int
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (w *workspace) buffers() [8]*buffer {
	return [...]*buffer{&w.compressed, &w.coefficients, &w.filtered, &w.decoded, &w.upright, &w.canvases[0], &w.canvases[1], &w.rows}
}

func borrowWorkspace(a *mem.Account) *workspace {
	w := workspaces.Get().(*workspace)
	for _, b := range w.buffers() {
		b.account = a
	}
	return w
}

func (w *workspace) release() {
	w.frame = frame{} // it points into the caller's memory
	for _, b := range w.buffers() {
		b.release()
		b.account = nil
	}
	for _, a := range [...]*axis{&w.x, &w.y} {
		if cap(a.weights)*2 > maxKeptBytes {
			*a = axis{}
		}
	}
	workspaces.Put(w)
}

type buffer struct {
	account *mem.Account
	claimed int
	kept    []byte
	large   mem.Buffer
}

// refusal is the panic that ends a Run whose claim is refused. All that the Run holds is in its workspace.
type refusal struct{}

func catchRefusal(err *error) {
	switch cause := recover(); cause {
	case nil:
	case refusal{}:
		*err = ErrNoMemory
	default:
		panic(cause)
	}
}

// take returns n bytes of stale content, and slack after them.
func (b *buffer) take(n int) []byte {
	if n += slack; n > b.claimed {
		b.release()
		if b.claimed = n; b.account.Claim(n) != nil {
			panic(refusal{})
		}
		if n > maxKeptBytes {
			b.large = b.account.Alloc(n)
		} else if len(b.kept) < n {
			b.kept = make([]byte, n+n/4)
		}
	}
	if b.large.Present() {
		return b.large.Bytes[:n]
	}
	return b.kept[:n]
}

func (b *buffer) release() {
	if b.claimed > 0 {
		b.large.Release()
		_ = b.account.Claim(-b.claimed)
		b.large, b.claimed = mem.Buffer{}, 0
	}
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
