package image

import (
	"math"

	"headrace/core/expr"
)

// The operations that rand_augment, trivial_augment and auto_augment choose from, and how strong each library makes them.

// An operation either moves pixels or changes their colours. The zero value does neither.
type operation struct {
	move     func(f *frame, m magnitude) affine
	recolour func(f *frame, m magnitude) error
}

// A magnitude is how strongly an operation applies.
type magnitude struct {
	share float64 // of the most that it can do, from 0 to 1
	sign  float64 // for those that can go either way
}

func (m magnitude) signed(most float64) float64 { return float64(m.sign * m.share * most) }

// A space has an operation for each name.
type space [opCount]operation

type operationName int

// Draws pick by these numbers, so their order is fixed. torchvision picks up to opEqualize, and timm from opShearX on.
const (
	opIdentity operationName = iota
	opShearX
	opShearY
	opTranslateX
	opTranslateY
	opRotate
	opBrightness
	opColor
	opContrast
	opSharpness
	opPosterize
	opSolarize
	opAutoContrast
	opEqualize
	opInvert
	opSolarizeAdd
	opCount
)

func recolourBy(change func(*frame, float64) error, amount func(magnitude) float64) operation {
	return operation{recolour: func(f *frame, m magnitude) error { return change(f, amount(m)) }}
}

func recolourWith(change func(*frame) error) operation {
	return operation{recolour: func(f *frame, _ magnitude) error { return change(f) }}
}

// newSpace has what the libraries share. shift gives the pixels by which an image with that side is moved.
func newSpace(slope, degrees float64, shift func(m magnitude, side int) float64, factor func(magnitude) float64) *space {
	return &space{
		opShearX:       {move: func(_ *frame, m magnitude) affine { return shearX(m.signed(slope)) }},
		opShearY:       {move: func(_ *frame, m magnitude) affine { return shearY(m.signed(slope)) }},
		opTranslateX:   {move: func(f *frame, m magnitude) affine { return translation(shift(m, f.window.W), 0) }},
		opTranslateY:   {move: func(f *frame, m magnitude) affine { return translation(0, shift(m, f.window.H)) }},
		opRotate:       {move: func(f *frame, m magnitude) affine { return rotation(m.signed(degrees)).about(f.centre(nil)) }},
		opBrightness:   recolourBy((*frame).adjustBrightness, factor),
		opColor:        recolourBy((*frame).adjustSaturation, factor),
		opContrast:     recolourBy((*frame).adjustContrast, factor),
		opSharpness:    recolourBy((*frame).adjustSharpness, factor),
		opAutoContrast: recolourWith((*frame).autoContrast),
		opEqualize:     recolourWith((*frame).equalize),
		opInvert:       recolourWith((*frame).invert),
	}
}

// torchvisionSpace takes the most that each operation does. As there, shifts are whole pixels, and amounts are float32.
func torchvisionSpace(slope, degrees, enhancement, lostBits float64, farthest func(side int) float64) *space {
	s := newSpace(slope, degrees,
		func(m magnitude, side int) float64 { return math.Trunc(float64(float32(m.signed(farthest(side))))) },
		func(m magnitude) float64 { return 1 + m.signed(enhancement) })
	s[opPosterize] = recolourBy((*frame).posterize, func(m magnitude) float64 { return 8 - math.RoundToEven(m.share*lostBits) })
	s[opSolarize] = recolourBy((*frame).solarize, func(m magnitude) float64 { return 255 * float64(float32(1-m.share)) })
	return s
}

// timmSpace has timm's operations. Unless they are increasing, some grow weaker with the magnitude, or change direction.
func timmSpace(increasing bool) *space {
	factor := func(m magnitude) float64 { return float64(m.share*1.8) + 0.1 }
	steps := func(most float64) func(magnitude) float64 {
		return func(m magnitude) float64 { return math.Trunc(m.share * most) }
	}
	bits, threshold := steps(4), steps(256)
	if increasing {
		factor = func(m magnitude) float64 { return 1 + m.signed(0.9) }
		bits = func(m magnitude) float64 { return 4 - math.Trunc(m.share*4) }
		threshold = func(m magnitude) float64 { return 256 - math.Trunc(m.share*256) }
	}
	s := newSpace(0.3, 30, func(m magnitude, side int) float64 { return m.signed(0.45) * float64(side) }, factor)
	s[opPosterize] = recolourBy((*frame).posterize, bits)
	s[opSolarize] = recolourBy((*frame).solarize, threshold)
	s[opSolarizeAdd] = recolourBy((*frame).solarizeAdd, steps(110))
	return s
}

var (
	usualSpace = torchvisionSpace(0.3, 30, 0.9, 4, func(side int) float64 { return 150.0 / 331 * float64(side) })
	wideSpace  = torchvisionSpace(0.99, 135, 0.99, 6, func(int) float64 { return 32 })
)

// An augmenter applies operations for one step.
type augmenter struct {
	sampling
	mask bool
}

// augment ends the add of a step that applies operations, as onColours does, but a mask still makes the moves.
func (c *compiler) augment(step, interpolation string, fill []int, given error,
	choose func(a *augmenter, f *frame, g *expr.Generator) error,
) (action, error) {
	how, err := c.sampling(interpolation, fill)
	if err != nil {
		return nil, err
	}
	a := &augmenter{how, c.isMask()}
	act := func(f *frame, g expr.Generator) error { return choose(a, f, &g) }
	if a.mask {
		return act, given
	}
	return c.onColours(step, given, act)
}

// apply draws a sign whatever the operation, so that a mask and its picture make the same draws.
func (a *augmenter) apply(f *frame, g *expr.Generator, op operation, share float64) error {
	m := magnitude{share, float64(2*g.Below(2) - 1)}
	switch {
	case op.move != nil:
		return a.warp(f, op.move(f, m))
	case op.recolour != nil && !a.mask:
		return op.recolour(f, m)
	}
	return nil
}
