package expr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/media/image"
)

func checkImageStep(n *node) error {
	input := image.Input{Encoded: true}
	if n.op != image.OpDecode {
		input = image.Input{Shape: []int{column.Unknown, column.Unknown, column.Unknown}}
	}
	_, err := image.Compile([]image.Step{n.step}, input)
	return cmp.Or(err, checkDraw(n))
}

// An imageChain runs neighbouring image steps as one program, a row at a time.
type imageChain struct {
	program *image.Program
	typ     *column.Type
	field   string
	draws   []int // For each random step, its place in Seeds.
}

func (c *compiler) imageChain(last *node) (*value, error) {
	var chain imageChain
	var steps []image.Step
	n := last
	for image.IsOp(n.op) && (len(steps) == 0 || steps[0].Op != image.OpDecode) {
		steps = slices.Insert(steps, 0, n.step)
		if n.step.Random() {
			chain.draws = slices.Insert(chain.draws, 0, c.draws[n])
		}
		n = n.args[0]
	}
	source, err := c.value(n)
	if err != nil {
		return nil, err
	}
	if err := checkImageSource(steps[0].Op, source); err != nil {
		return nil, err
	}
	input := image.Input{Encoded: source.typ.Kind == column.Bytes, Shape: source.typ.Shape, Mask: source.typ.IsMask()}
	if chain.program, err = image.Compile(steps, input); err != nil {
		return nil, err
	}
	item, err := column.ParseScalar(string(chain.program.DType()))
	if err == nil {
		err = checkSize(chain.program.Shape())
	}
	if err != nil {
		return nil, last.blame(err)
	}
	chain.field, c.reliesOnMasks = source.field, c.reliesOnMasks || reliesOnMask(source, steps)
	chain.typ = column.TensorOf(item.AsMask(chain.program.Mask()), chain.program.Shape()...)
	return source.derive(chain.typ, chain.run), nil
}

func checkImageSource(op string, v *value) error {
	t := v.typ
	cure := "it takes a uint8 tensor of height, width and perhaps channels"
	switch {
	case op != image.OpDecode && t.Kind == column.Tensor && t.Elem.Kind == column.Uint8,
		op == image.OpDecode && t.Kind == column.Bytes:
		return nil
	case t.Kind == column.Bytes:
		cure = "call decode_image() first"
	case t.FieldIndex("bytes") >= 0:
		cure = `choose its ["bytes"], and decode that`
	case op == image.OpDecode:
		cure = "it takes the bytes of an image file"
	case t.Kind == column.Tensor && t.Elem.Kind.Numeric():
		cure += `, which cast("uint8") makes of values from 0 to 255`
	}
	return fmt.Errorf("%s cannot be applied to %s; %s", op, v, cure)
}

func (chain *imageChain) run(r *run, in *column.Column, dst mem.Buffer) (column.Column, error) {
	t, width := chain.typ, chain.typ.Elem.Kind.Width()
	if err := claimItems(r.account, t.Elem, in.Len*t.RowWidth()/width, dst); err != nil {
		return column.Column{}, err
	}
	data := dst.Retain()
	if !data.Present() {
		data = r.account.Alloc(in.Len * t.RowWidth())
	}
	defer func() { data.Release() }()
	rows, used := shapeList{typ: t}, 0
	place := func(shape []int) []byte {
		start := used
		used += column.Product(shape) * width
		if t.VariableShape() {
			rows.add(shape)
			if had := cap(data.Bytes); used > had {
				if r.account.Claim(max(used, 2*len(data.Bytes))) != nil {
					return nil
				}
				defer func() { _ = r.account.Claim(-min(had, start)) }()
			}
			data = data.Resize(r.account, used)
		}
		return data.Bytes[start:used]
	}
	draws := make([]uint64, len(chain.draws))
	var source image.Source
	for row := range in.Len {
		if in.IsNull(row) {
			return column.Column{}, rowError(row, "is null, where an image is expected")
		}
		if in.Type.Kind == column.Bytes {
			source.Data = in.BytesAt(row)
		} else {
			from, to := in.Span(row, row+1)
			pixels := &in.Children[0]
			if pixels.Valid.Present() && slices.Contains(pixels.Valid.Bytes[from:to], 0) {
				return column.Column{}, rowError(row, "has null pixels, which fill_null would replace")
			}
			source = image.Source{Data: pixels.Data.Bytes[from:to], Shape: in.ShapeAt(row, source.Shape[:0])}
		}
		for i, step := range chain.draws {
			draws[i] = r.draw(step, row)
		}
		if err := chain.program.RunWithin(r.account, source, draws, place); errors.Is(err, image.ErrChannelsFirst) {
			return column.Column{}, &PlanError{(&column.RowError{Field: chain.field, Reason: err.Error()}).Error()}
		} else if err != nil {
			return column.Column{}, &column.RowError{Row: row, Reason: err.Error()}
		}
	}
	out := column.Column{Type: t, Len: in.Len, Children: []column.Column{{Type: t.Elem, Len: used / width, Data: data.Retain()}}}
	rows.describe(r.account, &out)
	return out, nil
}
