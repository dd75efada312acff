package expr

import (
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/media/image"
)

// isPicture reports whether v has intensities of its own for each pixel. Booleans only select pixels.
func isPicture(v *value) bool {
	return len(v.typ.Shape) >= 2 && !v.typ.IsMask() && v.kind() != column.Bool
}

// inheritMask decides whether v, the result of an operation on args, is a mask. Whatever is computed
// from masks has as few distinct values as they have, and is one. What a picture goes into is a picture.
func inheritMask(v *value, args []*value) *value {
	if !slices.ContainsFunc(args, func(arg *value) bool { return arg.typ.IsMask() }) {
		return v
	}
	return v.asMask(v.typ.Elem != nil && !slices.ContainsFunc(args, isPicture))
}

func (v *value) asMask(mask bool) *value {
	out := *v
	if out.typ = v.typ.AsMask(mask); out.typ == v.typ {
		return v
	}
	if v.eval != nil {
		out.weak, out.eval = nil, func(r *run, dst mem.Buffer) (column.Column, error) {
			c, err := v.eval(r, dst)
			if err == nil {
				c.Retype(out.typ)
			}
			return c, err
		}
	}
	return &out
}

// DecodesMasks reports whether any step decodes a mask.
func (t *Tree) DecodesMasks() bool {
	return slices.ContainsFunc(t.nodes(), func(n *node) bool { return n.step.Mode == image.ModeIndex })
}

// ReliesOnMasks reports whether some step keeps classes apart only because its operand's type is a mask's.
func (p *Program) ReliesOnMasks() bool { return p.reliesOnMasks }

// reliesOnMask is ReliesOnMasks for one chain. A chain that decodes its mask knows how to resize it.
func reliesOnMask(source *value, steps []image.Step) bool {
	return slices.ContainsFunc(steps, func(s image.Step) bool {
		if s.Op == image.OpColorJitter {
			return source.typ.IsMask() || steps[0].Mode == image.ModeIndex
		}
		return source.typ.IsMask() && s.Interpolation == "" && (s.Op == image.OpResize || s.Op == image.OpRandomResizedCrop)
	})
}

func buildAsMask(_ *node, args []*value) (*value, error) {
	v := args[0]
	switch {
	case v.kind() == column.Bytes:
		return nil, fmt.Errorf(`%s is not decoded; decode_image("index") gives a mask`, v)
	case v.typ.Elem == nil || !v.kind().Numeric():
		return nil, fmt.Errorf("it takes a tensor of class numbers, not %s", v)
	}
	return v.asMask(true), nil
}
