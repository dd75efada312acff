package image

import (
	"math"

	"headrace/core/media/image/geometry"
	"headrace/core/media/image/imgproc"
	"headrace/core/media/image/raster"
)

// rotation turns the image anticlockwise about the origin. Right angles are exact.
func rotation(degrees float64) geometry.Matrix {
	sin, cos := math.Sincos(radians(degrees))
	if math.Mod(degrees, 90) == 0 {
		sin, cos = math.Round(sin), math.Round(cos)
	}
	return geometry.Matrix{cos, sin, 0, -sin, cos, 0}
}

func radians(degrees float64) float64 { return math.Mod(degrees, 360) * (math.Pi / 180) }

// shearX moves each row left by a multiple of its y.
func shearX(slope float64) geometry.Matrix { return geometry.Matrix{1, -slope, 0, 0, 1, 0} }

// shearY moves each column up by a multiple of its x.
func shearY(slope float64) geometry.Matrix { return geometry.Matrix{1, 0, 0, -slope, 1, 0} }

// A sampling is how a step's warps read the image, and what they put where it does not reach.
type sampling struct {
	with filter
	fill []byte
}

// sampling reads a warp's arguments. The default is nearest, and a mask takes no other, as in torchvision.
func (c *compiler) sampling(interpolation string, fill []int) (s sampling, err error) {
	s.with = nearest
	if interpolation != "" {
		if s.with, err = c.filter(interpolation); err != nil {
			return s, err
		}
	}
	if s.with != nearest && c.isMask() {
		s.with = nearest
	}
	if s.with != nearest && c.wide {
		return s, errWideWarp
	}
	s.fill, err = c.fill(fill)
	return s, err
}

// warp keeps the frame's size.
func (s *sampling) warp(f *frame, m geometry.Matrix) error {
	return f.warp(m, f.window.W, f.window.H, s.with, s.fill)
}

var warpInterpolations = [...]imgproc.Interpolation{bilinear: imgproc.Bilinear, bicubic: imgproc.Bicubic, nearest: imgproc.Nearest}

// warp moves the image by m, onto a canvas of w by h that is otherwise the colour fill.
func (f *frame) warp(m geometry.Matrix, w, h int, with filter, fill []byte) error {
	if m == geometry.Translation(0, 0) && w == f.window.W && h == f.window.H {
		return nil
	}
	f.trail.Warp(m, w, h)
	return f.redraw(w, h, func(src, dst raster.Pixels) {
		background := f.work.rows.Take(dst.Stride)
		repeat(background[:dst.Stride], fill)
		imgproc.Warp(src, dst, m.Inverse(), warpInterpolations[with], background)
	})
}

// redraw settles the frame, and replaces it with the canvas of w by h that kernel draws from it.
func (f *frame) redraw(w, h int, kernel func(src, dst raster.Pixels)) error {
	if err := f.settle(); err != nil {
		return err
	}
	canvas, err := f.newCanvas(w, h)
	if err == nil {
		kernel(f.source, canvas)
		f.adopt(canvas)
	}
	return err
}
