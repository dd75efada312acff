package image

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/media/image/geometry"
)

// These steps draw and build their matrices as torchvision does.

func init() {
	register(expr.Definition{Name: "random_rotation", Op: &randomRotation{Fill: []int{0}}})
	register(expr.Definition{Name: "random_affine", Op: &randomAffine{Fill: []int{0}}})
}

type randomRotation struct {
	inRecipe
	Degrees       expr.OneOrMore[float64] `json:"degrees" expr:"required"` // anticlockwise
	Interpolation string                  `json:"interpolation"`
	Expand        bool                    `json:"expand"`
	Center        expr.OneOrMore[float64] `json:"center"`
	Fill          expr.OneOrMore[int]     `json:"fill"`
	expr.Draws
}

func (s *randomRotation) add(c *compiler) (action, error) {
	degrees, degreesErr := angles("degrees", s.Degrees)
	how, samplingErr := c.sampling(s.Interpolation, s.Fill)
	if s.Expand {
		c.h, c.w = column.Unknown, column.Unknown
	}
	return func(f *frame, g expr.Generator) error {
		turn := rotation(g.Uniform(degrees[0], degrees[1]))
		if !s.Expand {
			return how.warp(f, turn.About(f.centre(s.Center)))
		}
		x, y := f.centre(nil)
		w, h := spanOf(turn[0], turn[1], x, y), spanOf(turn[4], turn[3], y, x)
		return f.warp(geometry.Translation(-x, -y).Then(turn).Then(geometry.Translation(float64(w)/2, float64(h)/2)), w, h, how.with, how.fill)
	}, cmp.Or(degreesErr, samplingErr, checkCentre(s.Center))
}

// spanOf counts the pixels along one axis that an image touches once it is turned about its centre. The centre lies at
// half along that axis, and at otherHalf along the other.
func spanOf(cos, sin, half, otherHalf float64) int {
	if cos == 0 {
		return int(2 * otherHalf)
	}
	reach := math.Abs(cos*half) + math.Abs(sin*otherHalf)
	return int(math.Ceil(half+reach) - math.Floor(half-reach))
}

type randomAffine struct {
	inRecipe
	Degrees       expr.OneOrMore[float64] `json:"degrees" expr:"required"` // clockwise
	Translate     expr.OneOrMore[float64] `json:"translate"`               // the largest shares of the width and the height
	Scale         expr.OneOrMore[float64] `json:"scale"`
	Shear         expr.OneOrMore[float64] `json:"shear"` // in degrees: an amount or a range along x, then perhaps a range along y
	Interpolation string                  `json:"interpolation"`
	Fill          expr.OneOrMore[int]     `json:"fill"`
	Center        expr.OneOrMore[float64] `json:"center"`
	expr.Draws
}

func (s *randomAffine) add(c *compiler) (action, error) {
	degrees, degreesErr := angles("degrees", s.Degrees)
	translate, translateErr := shares(orElse(s.Translate, 0, 0))
	scale, scaleErr := positiveInterval("scale", orElse(s.Scale, 1, 1))
	alongX, alongY, shearErr := shearRanges(orElse(s.Shear, 0))
	how, samplingErr := c.sampling(s.Interpolation, s.Fill)
	return func(f *frame, g expr.Generator) error {
		turn := rotation(-g.Uniform(degrees[0], degrees[1]))
		farX, farY := translate[0]*float64(f.window.W), translate[1]*float64(f.window.H)
		dx := math.RoundToEven(g.Uniform(-farX, farX))
		dy := math.RoundToEven(g.Uniform(-farY, farY))
		zoom := g.Uniform(scale[0], scale[1])
		slopeX := math.Tan(radians(g.Uniform(alongX[0], alongX[1])))
		slopeY := math.Tan(radians(g.Uniform(alongY[0], alongY[1])))
		m := shearX(slopeX).Then(shearY(slopeY)).Then(turn).Then(geometry.Matrix{zoom, 0, 0, 0, zoom, 0})
		return how.warp(f, m.About(f.centre(s.Center)).Then(geometry.Translation(dx, dy)))
	}, cmp.Or(degreesErr, translateErr, scaleErr, shearErr, samplingErr, checkCentre(s.Center))
}

func orElse(given []float64, otherwise ...float64) []float64 {
	if given == nil {
		return otherwise
	}
	return given
}

// angles reads an amount either way, or (min, max).
func angles(argument string, given []float64) ([2]float64, error) {
	bounds := given
	if len(given) == 1 {
		bounds = []float64{-given[0], given[0]}
	}
	if len(bounds) != 2 || bounds[0] > bounds[1] || math.IsInf(bounds[1]-bounds[0], 0) {
		return [2]float64{}, fmt.Errorf("%s must be an amount that is not negative, or (min, max), not %v", argument, given)
	}
	return [2]float64(bounds), nil
}

func shares(given []float64) ([2]float64, error) {
	if len(given) != 2 || slices.Min(given) < 0 || slices.Max(given) > 1 {
		return [2]float64{}, fmt.Errorf("translate must be shares of (width, height) from 0 to 1, not %v", given)
	}
	return [2]float64(given), nil
}

func shearRanges(given []float64) (x, y [2]float64, err error) {
	x, err = angles("shear", given[:min(len(given), 2)])
	if len(given) > 2 && err == nil {
		y, err = angles("shear", given[2:])
	}
	if err != nil || len(given) == 3 || slices.Min(given) <= -90 || slices.Max(given) >= 90 {
		err = fmt.Errorf("shear must be an amount, (min, max) or (min x, max x, min y, max y), under 90 degrees, not %v", given)
	}
	return x, y, err
}

func checkCentre(given []float64) error {
	if given != nil && (len(given) != 2 || slices.Min(given) < -maxSide || slices.Max(given) > maxSide) {
		return fmt.Errorf("center must be (x, y) in pixels, not %v", given)
	}
	return nil
}

// centre returns the point given, or else the frame's centre.
func (f *frame) centre(given []float64) (x, y float64) {
	if given != nil {
		return given[0], given[1]
	}
	return float64(f.window.W) / 2, float64(f.window.H) / 2
}
