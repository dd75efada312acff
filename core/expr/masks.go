package expr

import (
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// isPicture reports whether v has intensities of its own for each pixel. Booleans only select pixels.
func isPicture(v *Value) bool {
	return len(v.Type.Shape) >= 2 && !v.Type.IsMask() && v.Kind() != column.Bool
}

// inheritMask decides whether v, the result of an operation on args, is a mask. Whatever is computed
// from masks has as few distinct values as they have, and is one. What a picture goes into is a picture.
func inheritMask(v *Value, args []*Value) *Value {
	if !slices.ContainsFunc(args, func(arg *Value) bool { return arg.Type.IsMask() }) {
		return v
	}
	return v.AsMask(v.Type.Elem != nil && !slices.ContainsFunc(args, isPicture))
}

// AsMask returns v with the mark of a mask, or without it.
func (v *Value) AsMask(mask bool) *Value { return v.marked(v.Type.AsMask(mask)) }

// marked returns v as type t, which differs from its own only in its marks.
func (v *Value) marked(t *column.Type) *Value {
	out := *v
	if out.Type = t; out.Type == v.Type {
		return v
	}
	if v.eval != nil {
		out.Weak, out.eval = nil, func(r *Run, dst mem.Buffer) (column.Column, error) {
			c, err := v.eval(r, dst)
			if err == nil {
				c.Retype(out.Type)
			}
			return c, err
		}
	}
	return &out
}

// ReliesOnMasks reports whether some expression keeps classes apart only because its operand's type is a mask's.
// A disk cache of version 1, which marked no masks, may then hold blended ones.
func (p *Program) ReliesOnMasks() bool { return p.reliesOnMasks }

// RelyOnMasks makes the program's ReliesOnMasks true.
func (c *Call) RelyOnMasks() { c.compiler.reliesOnMasks = true }
