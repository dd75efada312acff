package geometry

import (
	"slices"

	"headrace/core/media/image/raster"
)

// outside stands for a pixel that comes from nowhere in the source.
const outside = -1

// A Sampler moves masks along a trail: each pixel of the result is a copy of one of the source's. It traces the result
// back once, whatever the number of masks. Resizing picks the pixels that Pillow's nearest filter does.
type Sampler struct {
	w, h          int
	columns, rows []int32 // Where each column and row comes from, unless the trail has a warp.
	warped        bool
	xs, ys        []int32 // Where each pixel comes from, if it has.
}

// SamplerBytes is the memory that Follow takes for a trail.
func SamplerBytes(t Trail) (n int) {
	for _, m := range t {
		n += 4 * (m.w + m.h)
	}
	if w, h := t.Size(); slices.ContainsFunc(t, func(m Move) bool { return m.kind == warp }) {
		n += 8 * w * h
	}
	return n
}

// Follow prepares the sampler for a trail.
func (s *Sampler) Follow(t Trail) {
	s.w, s.h = t.Size()
	s.columns, s.rows, s.warped = counting(s.columns, s.w), counting(s.rows, s.h), false
	xs, ys := s.columns, s.rows
	for i := len(t) - 1; i > 0; i-- {
		m, before := &t[i], &t[i-1]
		if m.kind != warp {
			traceAxis(xs, m.kind, m.matrix[0], m.matrix[2], before.w, m.w)
			traceAxis(ys, m.kind, m.matrix[4], m.matrix[5], before.h, m.h)
			continue
		}
		if !s.warped {
			s.spread()
			xs, ys = s.xs, s.ys
		}
		traceWarp(xs, ys, m.matrix.inverse(), before.w, before.h)
	}
}

// Pixels counts those of the result.
func (s *Sampler) Pixels() int { return s.w * s.h }

func counting(s []int32, n int) []int32 {
	s = slices.Grow(s[:0], n)[:n]
	for i := range s {
		s[i] = int32(i)
	}
	return s
}

// spread gives each pixel coordinates of its own.
func (s *Sampler) spread() {
	n := s.w * s.h
	s.xs, s.ys, s.warped = slices.Grow(s.xs[:0], n), slices.Grow(s.ys[:0], n), true
	for _, y := range s.rows {
		s.xs = append(s.xs, s.columns...)
		for range s.w {
			s.ys = append(s.ys, y)
		}
	}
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

func traceWarp(xs, ys []int32, back Matrix, w, h int) {
	// A pixel's centre often lands on a border, and rounding errors must not decide on which side.
	const nudge = 1e-7
	back[2], back[5] = back[2]+nudge, back[5]+nudge
	for i := range xs {
		x, y := back.Apply(float64(xs[i])+0.5, float64(ys[i])+0.5)
		if xs[i] != outside && ys[i] != outside && 0 <= x && x < float64(w) && 0 <= y && y < float64(h) {
			xs[i], ys[i] = int32(x), int32(y)
		} else {
			xs[i] = outside
		}
	}
}

// Sample writes the moved mask to dst, densely. src holds the part of the source that lies within known, and its
// Channels are the bytes of a pixel. Pixels of dst that come from anywhere else are left as they are.
func (s *Sampler) Sample(dst []byte, src raster.Pixels, known raster.Rect) {
	n, left, top := src.Channels, int32(known.X), int32(known.Y)
	hasColumn := func(x int32) bool { return uint32(x-left) < uint32(known.W) }
	hasRow := func(y int32) bool { return uint32(y-top) < uint32(known.H) }
	if s.warped {
		for i, x := range s.xs {
			if y := s.ys[i]; hasColumn(x) && hasRow(y) {
				if from := int(y-top)*src.Stride + int(x-left)*n; n == 1 {
					dst[i] = src.Data[from]
				} else {
					copy(dst[i*n:][:n], src.Data[from:])
				}
			}
		}
		return
	}
	// Moves along one axis keep neighbours together, so the known columns are one run.
	first := slices.IndexFunc(s.columns, hasColumn)
	if first < 0 {
		return
	}
	end := first
	for end < s.w && hasColumn(s.columns[end]) {
		end++
	}
	columns := s.columns[first:end]
	var above []byte
	for i, y := range s.rows {
		if !hasRow(y) {
			continue
		}
		out := dst[(i*s.w+first)*n:][:len(columns)*n]
		if i > 0 && y == s.rows[i-1] {
			copy(out, above)
		} else {
			pick(out, src.Row(int(y-top)), columns, left, n)
		}
		above = out
	}
}

// pick copies the pixels of n bytes that columns names from a row, which begins at the column left.
func pick(out, row []byte, columns []int32, left int32, n int) {
	if n == 1 {
		for i, x := range columns {
			out[i] = row[x-left]
		}
		return
	}
	for i, x := range columns {
		copy(out[i*n:][:n], row[int(x-left)*n:])
	}
}
