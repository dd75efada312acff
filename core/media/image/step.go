// Package image defines the expressions on pictures, which are called steps here. Neighbouring steps compile to one
// recipe, which decodes and computes only the pixels that reach its result.
//
// A recipe gives the same bytes as its steps run one at a time, on any processor, with one exception: a JPEG
// that is shrunk to a quarter or less straight after decoding, or after crops alone, is first scaled in the DCT.
package image

import (
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

// A step is an image expression with its arguments. It embeds inRecipe, and is added by register.
type step interface {
	expr.Op
	// add checks the arguments against what c knows of the image, updates that, and returns the work for each
	// image. That is nil for a step that only sets how the recipe reads or writes.
	add(c *compiler) (action, error)
}

func register(d expr.Definition) {
	d.Operands, d.Fuses = 1, true
	expr.Register(d)
}

func isStep(n *expr.Node) bool {
	_, ok := n.Op.(step)
	return ok
}

func isDecode(n *expr.Node) bool {
	_, ok := n.Op.(*decodeImage)
	return ok
}

// inRecipe gives a step its Check and Compile.
type inRecipe struct{}

// Check compiles the step alone, for an image of which nothing is known.
func (inRecipe) Check(n *expr.Node) error {
	_, err := compileRecipe([]*expr.Node{n}, []int{column.Unknown, column.Unknown, column.Unknown}, false)
	return err
}

// Compile makes one recipe of the call and the steps before it.
func (inRecipe) Compile(c *expr.Call) (*expr.Value, error) {
	steps := []*expr.Node{c.Node}
	for n := c.Node; !isDecode(n) && isStep(n.Operands[0]); n = n.Operands[0] {
		steps = append(steps, n.Operands[0])
	}
	slices.Reverse(steps)
	source, err := c.Compile(steps[0].Operands[0])
	if err != nil {
		return nil, err
	}
	if err := checkSource(steps[0], source); err != nil {
		return nil, err
	}
	p, err := compileRecipe(steps, source.Type.Shape, source.Type.IsMask())
	if err != nil {
		return nil, err
	}
	if err := kernel.CheckSize(p.shape); err != nil {
		return nil, c.Node.Blame(err)
	}
	if p.reliesOnMask {
		c.RelyOnMasks()
	}
	t := column.TensorOf(column.Scalar(p.dtype).AsMask(p.mask && p.format == nil), p.shape...)
	return source.Derive(t, func(r *expr.Run, in *column.Column, dst mem.Buffer) (column.Column, error) {
		return p.runRows(r, in, source.Field, t, dst)
	}), nil
}

func checkSource(first *expr.Node, v *expr.Value) error {
	t, decodes := v.Type, isDecode(first)
	cure := "it takes a uint8 tensor of height, width and perhaps channels"
	switch {
	case !decodes && t.Kind == column.Tensor && t.Elem.Kind == column.Uint8, decodes && t.Kind == column.Bytes:
		return nil
	case t.Kind == column.Bytes:
		cure = "call decode_image() first"
	case t.FieldIndex("bytes") >= 0:
		cure = `choose its ["bytes"], and decode that`
	case decodes:
		cure = "it takes the bytes of an image file"
	case t.Kind == column.Tensor && t.Elem.Kind.Numeric():
		cure += `, which cast("uint8") makes of values from 0 to 255`
	}
	return fmt.Errorf("%s cannot be applied to %s; %s", first.Name(), v, cure)
}

// runRows returns a column of type t, with the recipe's result for each row of the field in.
func (p *recipe) runRows(r *expr.Run, in *column.Column, field string, t *column.Type, dst mem.Buffer) (column.Column, error) {
	out, err := kernel.NewRowWriter(r.Account, t, in.Len, dst)
	if err != nil {
		return column.Column{}, err
	}
	defer out.Release()
	generators := make([]expr.Generator, len(p.actions))
	var src input
	for row := range in.Len {
		if in.IsNull(row) {
			return column.Column{}, kernel.RowErrorf(row, "is null, where an image is expected")
		}
		if in.Type.Kind == column.Bytes {
			src.Data = in.BytesAt(row)
		} else {
			from, to := in.Span(row, row+1)
			pixels := &in.Children[0]
			if pixels.Valid.Present() && slices.Contains(pixels.Valid.Bytes[from:to], 0) {
				return column.Column{}, kernel.RowErrorf(row, "has null pixels, which fill_null would replace")
			}
			src = input{Data: pixels.Data.Bytes[from:to], Shape: in.ShapeAt(row, src.Shape[:0])}
		}
		for i, draws := range p.draws {
			if draws != nil {
				generators[i] = draws.Generator(r, row)
			}
		}
		if err := p.run(r.Account, src, generators, out.Next); errors.Is(err, errChannelsFirst) {
			return column.Column{}, &expr.PlanError{Message: (&column.RowError{Field: field, Reason: err.Error()}).Error()}
		} else if err != nil {
			return column.Column{}, &column.RowError{Row: row, Reason: err.Error()}
		}
	}
	return out.Column(), nil
}
