package image

import (
	"cmp"
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/media/image/raster"
)

func init() {
	register(expr.Definition{Name: "pad", Op: &pad{Fill: []int{0}, PaddingMode: "constant"}})
}

type pad struct {
	inRecipe
	Padding     expr.OneOrMore[int] `json:"padding" expr:"required"`
	Fill        expr.OneOrMore[int] `json:"fill"`
	PaddingMode string              `json:"padding_mode"`
}

func (s *pad) add(c *compiler) (action, error) {
	by, paddingErr := parsePadding(s.Padding)
	fill, fillErr := c.fill(s.Fill)
	mode, modeErr := choose("padding_mode", s.PaddingMode, "constant", "edge", "reflect", "symmetric")
	if c.w != column.Unknown {
		c.w += by[0] + by[2]
	}
	if c.h != column.Unknown {
		c.h += by[1] + by[3]
	}
	return func(f *frame, _ expr.Generator) error {
		return f.pad(by, paddingMode(mode), fill)
	}, cmp.Or(paddingErr, fillErr, modeErr)
}

// padding is in the order left, top, right, bottom.
type padding [4]int

// parsePadding reads [all], [sides, ends] or [left, top, right, bottom].
func parsePadding(given []int) (padding, error) {
	n := len(given)
	if n == 0 || n == 3 || n > 4 || slices.Min(given) < 0 || slices.Max(given) > maxSide {
		return padding{}, fmt.Errorf("padding must be 1, 2 or 4 numbers that are not negative, not %v", given)
	}
	return padding{given[0], given[1%n], given[2%n], given[3%n]}, nil
}

// fill reads one level, or one for each channel. A colour is no class, so in its place a flat mask takes 0.
func (c *compiler) fill(given []int) (fill []byte, err error) {
	for _, v := range given {
		if fill, err = c.appendSample(fill, "fill", v); err != nil {
			return nil, err
		}
	}
	if len(given) > 1 && c.channels == 1 && c.isMask() {
		return []byte{0}, nil
	}
	return fill, c.perChannel("fill", len(given))
}

// repeat fills all with copies of pattern.
func repeat(all, pattern []byte) {
	for n := copy(all, pattern); n < len(all); {
		n += copy(all[n:], all[:n])
	}
}

// A paddingMode says what lies beyond an image's edges.
type paddingMode int

const (
	constant  paddingMode = iota
	edge                  // a a | a b c | c c
	reflected             // c b | a b c | b a
	symmetric             // b a | a b c | c b
)

// shows returns the place, among size pixels, that is repeated at i. Reflections go on as far as they must.
func (m paddingMode) shows(i, size int) int {
	if m == edge || size == 1 {
		return max(0, min(i, size-1))
	}
	period, turn := 2*size, 2*size-1
	if m == reflected {
		period, turn = 2*size-2, 2*size-2
	}
	if i %= period; i < 0 {
		i += period
	}
	return min(i, turn-i)
}

func (f *frame) pad(by padding, mode paddingMode, fill []byte) error {
	if mode != constant {
		return f.padWithImage(by, mode)
	}
	w, h := f.size()
	return f.cropPadded(raster.Rect{X: -by[0], Y: -by[1], W: by[0] + w + by[2], H: by[1] + h + by[3]}, fill)
}

// padWithImage pads in any mode but constant.
func (f *frame) padWithImage(by padding, mode paddingMode) error {
	w, h := f.size()
	left, top, n := by[0], by[1], f.pixelBytes()
	canvas, err := f.newCanvas(left+w+by[2], top+h+by[3])
	if err != nil {
		return err
	}
	f.trail.Crop(-left, -top, canvas.W, canvas.H)
	if err := f.render(canvas.Crop(raster.Rect{X: left, Y: top, W: w, H: h}), nil); err != nil {
		return err
	}
	for _, side := range [][2]int{{0, left}, {left + w, canvas.W}} {
		for x := side[0]; x < side[1]; x++ {
			from := left + mode.shows(x-left, w)
			for y := top; y < top+h; y++ {
				row := canvas.Row(y)
				copy(row[x*n:][:n], row[from*n:])
			}
		}
	}
	for y := range canvas.H {
		if y < top || y >= top+h {
			copy(canvas.Row(y), canvas.Row(top+mode.shows(y-top, h)))
		}
	}
	f.adopt(canvas)
	return nil
}
