// Package raster holds what the image decoders and the image kernels share: views of pixels, and scratch memory.
package raster

import "strconv"

// A Rect is a region of W by H pixels whose top left corner is at X and Y.
type Rect struct{ X, Y, W, H int }

// Intersect returns the part of r that lies in s, or the zero Rect if there is none.
func (r Rect) Intersect(s Rect) Rect {
	x, y := max(r.X, s.X), max(r.Y, s.Y)
	w, h := min(r.X+r.W, s.X+s.W)-x, min(r.Y+r.H, s.Y+s.H)-y
	if w <= 0 || h <= 0 {
		return Rect{}
	}
	return Rect{x, y, w, h}
}

// Union returns the least region that holds both r and other. One without pixels counts for nothing.
func (r Rect) Union(other Rect) Rect {
	if r.W*r.H == 0 {
		return other
	} else if other.W*other.H == 0 {
		return r
	}
	x, y := min(r.X, other.X), min(r.Y, other.Y)
	return Rect{x, y, max(r.X+r.W, other.X+other.W) - x, max(r.Y+r.H, other.Y+other.H) - y}
}

// Pixels is a view of a uint8 image.
type Pixels struct {
	Data           []byte // starts at the first pixel, and may run past the last
	W, H, Channels int
	Stride         int // bytes from one row to the next
}

// Crop returns a view of r, which lies within p.
func (p Pixels) Crop(r Rect) Pixels {
	return Pixels{p.Data[r.Y*p.Stride+r.X*p.Channels:], r.W, r.H, p.Channels, p.Stride}
}

// Row returns the pixels of row y.
func (p Pixels) Row(y int) []byte { return p.Data[y*p.Stride:][:p.W*p.Channels] }

// RoundUp returns the least multiple of unit that is at least n.
func RoundUp(n, unit int) int { return CeilDiv(n, unit) * unit }

// CeilDiv divides, and rounds up.
func CeilDiv(n, d int) int { return (n + d - 1) / d }

// Grouped writes a count of pixels or bytes for an error, with commas between its thousands.
func Grouped(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}
