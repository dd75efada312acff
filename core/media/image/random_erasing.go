package image

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/media/image/imgproc"
	"headrace/core/media/image/raster"
)

func init() {
	register(expr.Definition{Name: "random_erasing", Op: &randomErasing{
		P: 0.5, Scale: []float64{0.02, 0.33}, Ratio: []float64{0.3, 3.3}, Value: eraseValue{values: []float64{0}},
	}})
}

type randomErasing struct {
	inRecipe
	P     float64                 `json:"p"`
	Scale expr.OneOrMore[float64] `json:"scale"`
	Ratio expr.OneOrMore[float64] `json:"ratio"`
	Value eraseValue              `json:"value"`
	expr.Draws
}

func isErasing(n *expr.Node) bool {
	_, ok := n.Op.(*randomErasing)
	return ok
}

// followsNormalize marks the steps that may come after normalize.
type followsNormalize interface{ followsNormalize() }

func (*randomErasing) followsNormalize() {}

// An eraseValue is one number, one for each channel, or "random", which has no values.
type eraseValue struct{ values expr.OneOrMore[float64] }

// UnmarshalJSON implements json.Unmarshaler.
func (v *eraseValue) UnmarshalJSON(text []byte) error {
	if string(text) != `"random"` && (v.values.UnmarshalJSON(text) != nil || len(v.values) == 0) {
		return errors.New(`expected a number, one for each channel, or "random"`)
	}
	return nil
}

// Identity implements expr.Identifier.
func (v eraseValue) Identity() string {
	if v.values == nil {
		return `"random"`
	}
	return v.values.Identity()
}

// Check implements expr.Checker. It leaves out the value, whose range depends on whether normalize comes first.
func (s *randomErasing) Check(n *expr.Node) error {
	if _, _, err := s.ranges(); err != nil {
		return n.Blame(err)
	}
	return nil
}

func (s *randomErasing) ranges() (scale, ratio [2]float64, err error) {
	scale, scaleErr := interval("scale", s.Scale)
	if scale[1] > 1 {
		scaleErr = fmt.Errorf("scale is a share of the image, so it cannot pass 1 as %v does", s.Scale)
	}
	ratio, ratioErr := positiveInterval("ratio", s.Ratio)
	return scale, ratio, cmp.Or(checkProbability(s.P), scaleErr, ratioErr)
}

func (s *randomErasing) add(c *compiler) (action, error) {
	scale, ratio, err := s.ranges()
	if err != nil || c.isMask() {
		return nil, err
	}
	pixel, err := c.pixelOf(s.Value.values)
	dtype, normalized := c.dtype, c.format != nil
	return func(f *frame, g expr.Generator) error {
		if !happens(&g, s.P) {
			return nil
		}
		e := erasure{Rect: erasedRegion(&g, f.window.W, f.window.H, scale, ratio), pixel: pixel, seed: g.Next()}
		if e.W == 0 || e.H == 0 {
			return nil
		}
		if pixel == nil {
			e.noise = noiseOf[dtype]()
		}
		if normalized {
			f.erasures = append(f.erasures, e)
			return nil
		}
		err := f.settle()
		if err == nil {
			e.paint(f.source, 1, false)
		}
		return err
	}, err
}

// pixelOf returns values as bytes of the recipe's dtype, or nil if there are none.
func (c *compiler) pixelOf(values []float64) (pixel []byte, err error) {
	for _, v := range values {
		bits := floatBits(c.dtype, float32(v))
		if c.dtype == column.Uint8 {
			if v < 0 || v > 255 || v != math.Trunc(v) {
				return nil, fmt.Errorf("value must be a whole number from 0 to 255 unless normalize comes first, not %v", v)
			}
			bits = uint32(v)
		}
		pixel = binary.LittleEndian.AppendUint32(pixel, bits)[:len(pixel)+c.dtype.Width()]
	}
	return pixel, c.perChannel("value", max(len(values), 1))
}

// erasedRegion draws as torchvision and timm do. After ten draws that do not fit, it is empty.
func erasedRegion(g *expr.Generator, w, h int, scale, ratio [2]float64) raster.Rect {
	for range 10 {
		// Here the ratio is of the height to the width.
		if eh, ew := randomSides(g, w*h, scale, ratio); eh < float64(h) && ew < float64(w) {
			y := g.Below(h - int(eh) + 1)
			return raster.Rect{X: g.Below(w - int(ew) + 1), Y: y, W: int(ew), H: int(eh)}
		}
	}
	return raster.Rect{}
}

// An erasure is a rectangle to be painted with one pixel or with noise.
type erasure struct {
	raster.Rect
	pixel []byte // one value, or one for each channel
	noise *imgproc.Distribution
	seed  uint64
}

// paint takes an image whose values have size bytes. If it is planar, its channels lie one after another.
func (e *erasure) paint(image raster.Pixels, size int, planar bool) {
	planes, perPixel := 1, image.Channels
	if planar {
		planes, perPixel = image.Channels, 1
	}
	values := raster.Pixels{Data: image.Data, Channels: size, Stride: image.W * perPixel * size}
	seeds := expr.Generator(e.seed)
	for plane := range planes {
		part := values.Crop(raster.Rect{X: e.X * perPixel, Y: plane*image.H + e.Y, W: e.W * perPixel, H: e.H})
		if e.noise != nil {
			imgproc.Noise(part, e.noise, seeds.Next())
			continue
		}
		pattern := e.pixel
		if planar {
			pattern = pattern[plane*size%len(pattern):][:size]
		}
		repeat(part.Row(0), pattern)
		for y := 1; y < part.H; y++ {
			copy(part.Row(y), part.Row(0))
		}
	}
}

// noiseOf has the distribution of "random" for each dtype: any level of a byte, or the standard normal.
var noiseOf = map[column.Kind]func() *imgproc.Distribution{
	column.Uint8:    quantiles(func(p float64) uint32 { return uint32(p * 256) }),
	column.Float32:  normalQuantiles(column.Float32),
	column.Float16:  normalQuantiles(column.Float16),
	column.BFloat16: normalQuantiles(column.BFloat16),
}

func quantiles(at func(p float64) uint32) func() *imgproc.Distribution {
	return sync.OnceValue(func() *imgproc.Distribution {
		d := new(imgproc.Distribution)
		for i := range d {
			d[i] = at((float64(i) + 0.5) / float64(len(d)))
		}
		return d
	})
}

func normalQuantiles(dtype column.Kind) func() *imgproc.Distribution {
	return quantiles(func(p float64) uint32 { return floatBits(dtype, float32(normalQuantile(p))) })
}
