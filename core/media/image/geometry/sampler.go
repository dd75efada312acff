package geometry

import (
	"math"
	"slices"

	"headrace/core/media/image/raster"
)

// outside stands for a place that comes from nowhere in the source.
const outside = -1

// A Sampler moves masks along a trail: each pixel of the result is a copy of one of the source's. Resizing picks the
// pixels that Pillow's nearest filter does. It is not safe for concurrent use.
type Sampler struct {
	trail  Trail
	stages []stage // From the result back to the source.
	xs, ys []int32 // Scratch for one row.
}

// A stage is a run of moves that treat columns and rows apart, and the warp that follows them, if one does.
type stage struct {
	back          Matrix  // The warp's inverse.
	columns, rows []int32 // Where each column and row that the run makes comes from.
}

// SamplerBytes is the most memory that a trail's sampler takes.
func SamplerBytes(t Trail) (n int) {
	for _, m := range t {
		n += 16 * (m.w + m.h)
	}
	return n
}

// NewSampler traces a trail back, once for all its masks.
func NewSampler(t Trail) *Sampler {
	w, h := t.Size()
	s := &Sampler{trail: t, stages: []stage{{columns: counting(w), rows: counting(h)}}}
	for i := len(t) - 1; i > 0; i-- {
		m, before, run := &t[i], &t[i-1], &s.stages[len(s.stages)-1]
		if m.kind != warp {
			traceAxis(run.columns, m.kind, m.matrix[0], m.matrix[2], before.w, m.w)
			traceAxis(run.rows, m.kind, m.matrix[4], m.matrix[5], before.h, m.h)
			continue
		}
		// The centre of a pixel often lands on a border, and rounding errors must not decide on which side.
		const nudge = 1e-7
		back := m.matrix.Inverse()
		back[2], back[5] = back[2]+nudge, back[5]+nudge
		s.stages = append(s.stages, stage{back, counting(before.w), counting(before.h)})
	}
	return s
}

// Pixels counts those of the result.
func (s *Sampler) Pixels() int { return len(s.stages[0].columns) * len(s.stages[0].rows) }

func counting(n int) []int32 {
	s := make([]int32, n)
	for i := range s {
		s[i] = int32(i)
	}
	return s
}

// traceAxis replaces places on an axis of the length after with those on the length before, from which they came.
func traceAxis(places []int32, k kind, scale, offset float64, before, after int) {
	var picks []int32
	if k == resize {
		// Pillow sums the steps, and ties fall as its rounding errors do.
		picks = make([]int32, after)
		step := float64(before) / float64(after)
		for i, at := 0, step/2; i < after; i, at = i+1, at+step {
			picks[i] = int32(min(at, float64(before-1)))
		}
	}
	for i, place := range places {
		switch {
		case place == outside:
		case k == resize:
			places[i] = picks[place]
		case scale < 0:
			places[i] = int32(before-1) - place
		default:
			if places[i] = place - int32(offset); places[i] < 0 || int(places[i]) >= before {
				places[i] = outside
			}
		}
	}
}

// trace replaces pixels of the stage's result with those from which they came.
func (s *stage) trace(xs, ys []int32) {
	back, w, h := s.back, float64(len(s.columns)), float64(len(s.rows))
	for i := range xs {
		x, y := back.Apply(float64(xs[i])+0.5, float64(ys[i])+0.5)
		if xs[i]|ys[i] >= 0 && 0 <= x && x < w && 0 <= y && y < h {
			xs[i], ys[i] = s.columns[int(x)], s.rows[int(y)]
		} else {
			xs[i] = outside
		}
	}
}

// reach returns a region of the result beyond which no pixel comes from a region of the source.
func (s *Sampler) reach(r raster.Rect) raster.Rect {
	b, inside := s.trail.moveBox(Box{float64(r.X), float64(r.Y), float64(r.X + r.W), float64(r.Y + r.H)}, 1)
	if !inside {
		return raster.Rect{}
	}
	x, y := int(b[0]), int(b[1])
	return raster.Rect{X: x, Y: y, W: int(math.Ceil(b[2])) - x, H: int(math.Ceil(b[3])) - y}
}

// Sample writes the moved mask to dst, densely. src holds the part of the source that lies within known, and its
// Channels are the bytes of a pixel. Pixels of dst that come from anywhere else are left as they are.
func (s *Sampler) Sample(dst []byte, src raster.Pixels, known raster.Rect) {
	last, n, region := &s.stages[0], src.Channels, s.reach(known)
	out := raster.Pixels{Data: dst, Channels: n, Stride: len(last.columns) * n}.Crop(region)
	columns, rows := last.columns[region.X:][:region.W], last.rows[region.Y:][:region.H]
	for i, y := range rows {
		switch {
		case i > 0 && y == rows[i-1]:
			copy(out.Row(i), out.Row(i-1))
		case len(s.stages) > 1:
			s.sampleWarped(out.Row(i), columns, y, src, known)
		case known.Y <= int(y) && int(y) < known.Y+known.H:
			pick(out.Row(i), src.Row(int(y)-known.Y), columns, known.X, n)
		}
	}
}

// pick copies the pixels of n bytes that columns names, if they are in a row that begins at the column left.
func pick(out, row []byte, columns []int32, left, n int) {
	if n == 1 {
		for i, x := range columns {
			if at := int(x) - left; uint(at) < uint(len(row)) {
				out[i] = row[at]
			}
		}
		return
	}
	for i, x := range columns {
		if at := (int(x) - left) * n; uint(at) < uint(len(row)) {
			copy(out[i*n:][:n], row[at:])
		}
	}
}

func (s *Sampler) sampleWarped(out []byte, columns []int32, row int32, src raster.Pixels, known raster.Rect) {
	s.xs, s.ys = append(s.xs[:0], columns...), slices.Grow(s.ys[:0], len(columns))[:len(columns)]
	for i := range s.ys {
		s.ys[i] = row
	}
	for i := 1; i < len(s.stages); i++ {
		s.stages[i].trace(s.xs, s.ys)
	}
	n := src.Channels
	for i := range s.xs {
		x, y := int(s.xs[i])-known.X, int(s.ys[i])-known.Y
		if uint(x) >= uint(known.W) || uint(y) >= uint(known.H) {
			continue
		}
		if from := y*src.Stride + x*n; n == 1 {
			out[i] = src.Data[from]
		} else {
			copy(out[i*n:][:n], src.Data[from:])
		}
	}
}
