package image

import (
	"cmp"
	"fmt"
	"math"

	"headrace/core/expr"
	"headrace/core/media/image/raster"
)

// The crops choose their regions as torchvision does.

func init() {
	register(expr.Definition{Name: "center_crop", Op: &centerCrop{}})
	register(expr.Definition{Name: "random_crop", Op: &randomCrop{Padding: []int{0}, Fill: []int{0}}})
	register(expr.Definition{Name: "random_resized_crop", Op: &randomResizedCrop{Scale: []float64{0.08, 1}, Ratio: []float64{3.0 / 4, 4.0 / 3}}})
}

// round takes halves to even, as Python does.
func round(x float64) int { return int(math.RoundToEven(x)) }

type centerCrop struct {
	inRecipe
	Size expr.OneOrMore[int] `json:"size" expr:"required"`
}

func (s *centerCrop) add(c *compiler) (action, error) {
	h, w, err := parseSize(s.Size)
	black := []byte{0}
	c.h, c.w = h, w
	return func(f *frame, _ expr.Generator) error {
		return f.cropPadded(raster.Rect{X: centreOffset(f.window.W, w), Y: centreOffset(f.window.H, h), W: w, H: h}, black)
	}, err
}

// centreOffset is where a centred crop starts. It is negative when the crop is the larger.
func centreOffset(have, want int) int {
	if want > have {
		return -((want - have) / 2)
	}
	return round(float64(have-want) / 2)
}

type randomCrop struct {
	inRecipe
	Size        expr.OneOrMore[int] `json:"size" expr:"required"`
	Padding     expr.OneOrMore[int] `json:"padding"` // [all], [sides, ends] or [left, top, right, bottom]
	Fill        expr.OneOrMore[int] `json:"fill"`    // one value, or one for each channel
	PadIfNeeded bool                `json:"pad_if_needed"`
	expr.Draws
}

func (s *randomCrop) add(c *compiler) (action, error) {
	h, w, err := parseSize(s.Size)
	if err != nil {
		return nil, err
	}
	pad, padErr := parsePadding(s.Padding)
	fill, fillErr := c.fill(s.Fill)
	if err := cmp.Or(padErr, fillErr); err != nil {
		return nil, err
	}
	if c.h > 0 && c.w > 0 {
		if _, err := placeCrop(new(expr.Generator), c.w, c.h, w, h, pad, s.PadIfNeeded); err != nil {
			return nil, fmt.Errorf("the image %w", err)
		}
	}
	c.h, c.w = h, w
	return func(f *frame, g expr.Generator) error {
		r, err := placeCrop(&g, f.window.W, f.window.H, w, h, pad, s.PadIfNeeded)
		if err != nil {
			return err
		}
		return f.cropPadded(r, fill)
	}, nil
}

// placeCrop places a crop of cw by ch in the padded image. The result is relative to the unpadded one.
func placeCrop(g *expr.Generator, w, h, cw, ch int, pad padding, padIfNeeded bool) (raster.Rect, error) {
	spareW, spareH := w+pad[0]+pad[2]-cw, h+pad[1]+pad[3]-ch
	if !padIfNeeded && (spareW < 0 || spareH < 0) {
		return raster.Rect{}, fmt.Errorf("is %d high and %d wide, too small for a random_crop of %d by %d "+
			"(pass pad_if_needed=True, or resize first)", h, w, ch, cw)
	}
	// What is lacking is added on both sides.
	offset := func(spare, before int) int { return g.Below(max(spare, -spare)+1) - before + min(spare, 0) }
	y := offset(spareH, pad[1])
	return raster.Rect{X: offset(spareW, pad[0]), Y: y, W: cw, H: ch}, nil
}

type randomResizedCrop struct {
	inRecipe
	Size          expr.OneOrMore[int]     `json:"size" expr:"required"`
	Scale         expr.OneOrMore[float64] `json:"scale"`
	Ratio         expr.OneOrMore[float64] `json:"ratio"`
	Interpolation string                  `json:"interpolation"`
	expr.Draws
}

func (s *randomResizedCrop) add(c *compiler) (action, error) {
	h, w, sizeErr := parseSize(s.Size)
	with, filterErr := c.filter(s.Interpolation)
	scale, scaleErr := interval("scale", s.Scale)
	ratio, ratioErr := positiveInterval("ratio", s.Ratio)
	c.h, c.w = h, w
	return func(f *frame, g expr.Generator) error {
		f.crop(randomRegion(&g, f.window.W, f.window.H, scale, ratio))
		return f.resize(w, h, with)
	}, cmp.Or(sizeErr, filterErr, scaleErr, ratioErr)
}

func interval(argument string, given []float64) ([2]float64, error) {
	if len(given) == 2 && 0 <= given[0] && given[0] <= given[1] {
		return [2]float64(given), nil
	}
	return [2]float64{}, fmt.Errorf("%s must be (min, max) with 0 <= min <= max, not %v", argument, given)
}

func positiveInterval(argument string, given []float64) ([2]float64, error) {
	bounds, err := interval(argument, given)
	if err == nil && bounds[0] == 0 {
		err = fmt.Errorf("%s must be above 0, not %v", argument, given)
	}
	return bounds, err
}

// randomSides draws a rectangle that covers a share of the pixels, and whose first side is a ratio of its second.
func randomSides(g *expr.Generator, pixels int, scale, ratio [2]float64) (first, second float64) {
	area := float64(pixels) * g.Uniform(scale[0], scale[1])
	aspect := math.Exp(g.Uniform(math.Log(ratio[0]), math.Log(ratio[1])))
	return math.RoundToEven(math.Sqrt(area * aspect)), math.RoundToEven(math.Sqrt(area / aspect))
}

// randomRegion draws random_resized_crop's region, and after ten misses takes the largest centred one.
func randomRegion(g *expr.Generator, w, h int, scale, ratio [2]float64) raster.Rect {
	for range 10 {
		cw, ch := randomSides(g, w*h, scale, ratio)
		if 0 < cw && cw <= float64(w) && 0 < ch && ch <= float64(h) {
			y := g.Below(h - int(ch) + 1)
			return raster.Rect{X: g.Below(w - int(cw) + 1), Y: y, W: int(cw), H: int(ch)}
		}
	}
	cw, ch := w, h
	if aspect := float64(w) / float64(h); aspect < ratio[0] {
		ch = max(round(float64(w)/ratio[0]), 1)
	} else if aspect > ratio[1] {
		cw = max(round(float64(h)*ratio[1]), 1)
	}
	return raster.Rect{X: (w - cw) / 2, Y: (h - ch) / 2, W: cw, H: ch}
}
