package image

import (
	"math"

	"headrace/core/expr"
	"headrace/core/media/image/geometry"
)

// The operations that rand_augment, trivial_augment and auto_augment choose from, and how strong each library makes them.

// An operation either moves pixels or changes their colours. The zero value does neither.
type operation struct {
	move     func(f *frame, m magnitude) geometry.Matrix
	recolour func(f *frame, m magnitude) error
}

// A magnitude is how strongly an operation applies.
type magnitude struct {
	level, top float64 // from 0 to top
	sign       float64 // for the operations that can go either way
}

// linear scales the level to run from 0 to most, as timm does.
func (m magnitude) linear(most float64) float64 { return float64(m.level / m.top * most) }

// linspace scales the level as torchvision does, in float32 and from the nearer end. Its rounding decides the
// thresholds and shifts that would otherwise be whole numbers.
func (m magnitude) linspace(from, to float32) float64 {
	step := float64((to - from) / float32(m.top))
	if m.level < m.top/2 {
		return float64(float32(math.FMA(step, m.level, float64(from))))
	}
	return float64(float32(math.FMA(step, m.level-m.top, float64(to))))
}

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

func recolourBy(change func(*frame, float64) error, by amount) operation {
	return operation{recolour: func(f *frame, m magnitude) error { return change(f, by(m)) }}
}

func recolourWith(change func(*frame) error) operation {
	return operation{recolour: func(f *frame, _ magnitude) error { return change(f) }}
}

// An amount turns a magnitude into an operation's own unit.
type amount func(magnitude) float64

// newSpace has what the libraries share. shift gives the pixels by which an image with that side is moved.
func newSpace(slope, degrees, factor amount, shift func(m magnitude, side int) float64) *space {
	return &space{
		opShearX:       {move: func(_ *frame, m magnitude) geometry.Matrix { return shearX(slope(m)) }},
		opShearY:       {move: func(_ *frame, m magnitude) geometry.Matrix { return shearY(slope(m)) }},
		opTranslateX:   {move: func(f *frame, m magnitude) geometry.Matrix { return geometry.Translation(shift(m, f.window.W), 0) }},
		opTranslateY:   {move: func(f *frame, m magnitude) geometry.Matrix { return geometry.Translation(0, shift(m, f.window.H)) }},
		opRotate:       {move: func(f *frame, m magnitude) geometry.Matrix { return rotation(degrees(m)).About(f.centre(nil)) }},
		opBrightness:   recolourBy((*frame).adjustBrightness, factor),
		opColor:        recolourBy((*frame).adjustSaturation, factor),
		opContrast:     recolourBy((*frame).adjustContrast, factor),
		opSharpness:    recolourBy((*frame).adjustSharpness, factor),
		opAutoContrast: recolourWith((*frame).autoContrast),
		opEqualize:     recolourWith((*frame).equalize),
		opInvert:       recolourWith((*frame).invert),
	}
}

// torchvisionSpace takes the most that each operation does. Its shifts are whole pixels.
func torchvisionSpace(slope, degrees, enhancement float32, lostBits float64, farthest func(side int) float64) *space {
	upTo := func(most float32) amount { return func(m magnitude) float64 { return m.sign * m.linspace(0, most) } }
	s := newSpace(upTo(slope), upTo(degrees),
		func(m magnitude) float64 { return 1 + m.sign*m.linspace(0, enhancement) },
		func(m magnitude, side int) float64 {
			return m.sign * math.Trunc(m.linspace(0, float32(farthest(side))))
		})
	s[opPosterize] = recolourBy((*frame).posterize, func(m magnitude) float64 { return 8 - math.RoundToEven(m.linear(lostBits)) })
	s[opSolarize] = recolourBy((*frame).solarize, func(m magnitude) float64 { return 255 * m.linspace(1, 0) })
	return s
}

// timmSpace has timm's operations. Unless they are increasing, some grow weaker with the magnitude, or change direction.
func timmSpace(increasing bool) *space {
	upTo := func(most float64) amount { return func(m magnitude) float64 { return m.sign * m.linear(most) } }
	whole := func(most float64) amount { return func(m magnitude) float64 { return math.Trunc(m.linear(most)) } }
	factor, bits, threshold := func(m magnitude) float64 { return m.linear(1.8) + 0.1 }, whole(4), whole(256)
	if increasing {
		factor = func(m magnitude) float64 { return 1 + m.sign*m.linear(0.9) }
		bits = func(m magnitude) float64 { return 4 - math.Trunc(m.linear(4)) }
		threshold = func(m magnitude) float64 { return 256 - math.Trunc(m.linear(256)) }
	}
	s := newSpace(upTo(0.3), upTo(30), factor, func(m magnitude, side int) float64 { return m.sign * m.linear(0.45) * float64(side) })
	s[opPosterize] = recolourBy((*frame).posterize, bits)
	s[opSolarize] = recolourBy((*frame).solarize, threshold)
	s[opSolarizeAdd] = recolourBy((*frame).solarizeAdd, whole(110))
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
func (a *augmenter) apply(f *frame, g *expr.Generator, op operation, level, top float64) error {
	m := magnitude{level, top, float64(2*g.Below(2) - 1)}
	switch {
	case op.move != nil:
		return a.warp(f, op.move(f, m))
	case op.recolour != nil && !a.mask:
		return op.recolour(f, m)
	}
	return nil
}
