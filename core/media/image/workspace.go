package image

import (
	"sync"

	"headrace/arrowio/mem"
	"headrace/core/media/image/codec"
	"headrace/core/media/image/imgproc"
	"headrace/core/media/image/raster"
)

// A workspace is the scratch memory of one run.
type workspace struct {
	decoder  codec.Decoder
	canvases [2]raster.Buffer // results between passes; each pass reads one and writes the other
	rows     raster.Buffer
	axes     [2]axisCache
	x, y     axis // of the pass in hand
	frame    frame
	counts   imgproc.Histogram
	sharing  sharing
	shape    [3]int
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (w *workspace) buffers() [3]*raster.Buffer {
	return [...]*raster.Buffer{&w.canvases[0], &w.canvases[1], &w.rows}
}

func borrowWorkspace(a *mem.Account) *workspace {
	w := workspaces.Get().(*workspace)
	w.decoder.Attach(a)
	for _, b := range w.buffers() {
		b.Attach(a)
	}
	return w
}

func (w *workspace) release() {
	w.frame = frame{} // it points into the caller's memory
	w.sharing = sharing{}
	w.decoder.Detach()
	for _, b := range w.buffers() {
		b.Detach()
	}
	w.x, w.y = axis{}, axis{}
	for _, a := range [...]*axis{&w.axes[0].latest, &w.axes[1].latest} {
		if cap(a.weights)*2 > raster.MaxKeptBytes {
			*a = axis{}
		}
	}
	workspaces.Put(w)
}

// catchRefusal ends a run whose claim is refused. All that the run holds is in its workspace.
func catchRefusal(err *error) {
	switch cause := recover(); cause {
	case nil:
	case raster.Refusal{}:
		*err = errNoMemory
	default:
		panic(cause)
	}
}
