// Package geometry records how a recipe moved a picture's pixels, and moves boxes, points and masks in the same way.
//
// Coordinates are continuous: pixel i covers i to i+1.
package geometry

import "math"

type kind int

const (
	begin kind = iota
	crop
	resize
	flip
	warp
)

// A Move is one change of geometry, which leaves the picture w by h. It has no pointers, so columns can hold it.
type Move struct {
	kind   kind
	w, h   int
	matrix Matrix
}

// A Trail is the moves of one picture, in order. The methods that add to it do nothing to a nil pointer.
type Trail []Move

func (t *Trail) add(k kind, w, h int, m Matrix) {
	if t != nil {
		*t = append(*t, Move{k, w, h, m})
	}
}

// Begin gives the size of the picture before any move.
func (t *Trail) Begin(w, h int) { t.add(begin, w, h, Matrix{1, 0, 0, 0, 1, 0}) }

// Crop keeps the region of w by h at x and y. Any part of it that lies outside the picture is padding.
func (t *Trail) Crop(x, y, w, h int) { t.add(crop, w, h, Matrix{1, 0, float64(-x), 0, 1, float64(-y)}) }

// Resize scales the picture to w by h.
func (t *Trail) Resize(w, h int) {
	if t != nil {
		oldW, oldH := t.Size()
		t.add(resize, w, h, Matrix{float64(w) / float64(oldW), 0, 0, 0, float64(h) / float64(oldH), 0})
	}
}

// Mirror swaps left and right.
func (t *Trail) Mirror() {
	if t != nil {
		w, h := t.Size()
		t.add(flip, w, h, Matrix{-1, 0, float64(w), 0, 1, 0})
	}
}

// FlipVertically swaps top and bottom.
func (t *Trail) FlipVertically() {
	if t != nil {
		w, h := t.Size()
		t.add(flip, w, h, Matrix{1, 0, 0, 0, -1, float64(h)})
	}
}

// Warp moves the picture by m, onto a canvas of w by h.
func (t *Trail) Warp(m Matrix, w, h int) { t.add(warp, w, h, m) }

// FirstSize is that of the picture before any move.
func (t *Trail) FirstSize() (w, h int) { return (*t)[0].w, (*t)[0].h }

// Size is that of the picture after the last move.
func (t *Trail) Size() (w, h int) { return (*t)[len(*t)-1].w, (*t)[len(*t)-1].h }

// Mirrored reports whether the result is a mirror image, in which a left hand looks like a right one.
func (t *Trail) Mirrored() (mirrored bool) {
	for i := range *t {
		mirrored = mirrored != ((*t)[i].matrix.determinant() < 0)
	}
	return mirrored
}

// A Box is its left, top, right and bottom edges.
type Box [4]float64

// MoveBox follows torchvision: after each move, the box is the least that holds the four corners, cut to the picture.
// It reports whether anything of the box is left.
func (t *Trail) MoveBox(b Box) (Box, bool) { return t.moveBox(b, 0) }

// moveBox widens the box by a margin at each move.
func (t *Trail) moveBox(b Box, margin float64) (Box, bool) {
	for i := range *t {
		m := &(*t)[i]
		moved := Box{math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)}
		for corner := range 4 {
			x, y := m.matrix.Apply(b[corner&2], b[1+corner&1*2])
			moved = Box{min(moved[0], x-margin), min(moved[1], y-margin), max(moved[2], x+margin), max(moved[3], y+margin)}
		}
		b = Box{max(moved[0], 0), max(moved[1], 0), min(moved[2], float64(m.w)), min(moved[3], float64(m.h))}
		if !(b[0] < b[2] && b[1] < b[3]) {
			return Box{}, false
		}
	}
	return b, true
}

// MovePoint reports whether the point has stayed in the picture. As in torchvision, a flip takes it for a pixel's
// number, so that 0 changes places with the width less one.
func (t *Trail) MovePoint(x, y float64) (_, _ float64, inside bool) {
	for i := range *t {
		m := &(*t)[i]
		x, y = m.matrix.Apply(x, y)
		w, h := float64(m.w), float64(m.h)
		switch m.kind {
		case begin:
			if !(0 <= x && x <= w && 0 <= y && y <= h) {
				return 0, 0, false
			}
		case crop, warp:
			if !(0 <= x && x < w && 0 <= y && y < h) {
				return 0, 0, false
			}
		case flip:
			x, y = max(x+min(m.matrix[0], 0), 0), max(y+min(m.matrix[4], 0), 0)
		}
	}
	return x, y, true
}
