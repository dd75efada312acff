package expr

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

func needAxis(v *value) error {
	if v.typ.Elem == nil {
		return fmt.Errorf("%s is not a list or tensor", v)
	}
	return nil
}

// needFlat refuses lists of lists or of tensors, which have no one shape.
func needFlat(v *value) error {
	if v.typ.Elem != nil && v.typ.Elem.Elem != nil || v.kind() == column.Struct {
		return fmt.Errorf("%s is nested; it takes single values, or a list or tensor of them", v)
	}
	return nil
}

// withShape returns a tensor of the items of the list or tensor t.
func withShape(t *column.Type, first []int, rest []int) *column.Type {
	return column.TensorOf(t.Elem, slices.Concat(first, rest)...)
}

func (v *value) index(position int) (*value, error) {
	shape := shapeOf(v.typ)
	if n := shape[0]; n != column.Unknown && (position >= n || position < -n) {
		return nil, fmt.Errorf("%s has no entry %d", v, position)
	}
	return v.rearrange(withShape(v.typ, nil, shape[1:]), len(shape)-1, nil, func(shape []int, out *layout) error {
		at, size := position, column.Product(shape[1:])
		if at < 0 {
			at += shape[0]
		}
		if at < 0 || at >= shape[0] {
			return fmt.Errorf("has length %d, and so no entry %d", shape[0], position)
		}
		out.take(at*size, size)
		out.add(shape[1:])
		return nil
	}), nil
}

func checkSlice(n *node) error {
	if n.Step != nil && (*n.Step == 0 || *n.Step == math.MinInt) {
		return fmt.Errorf("the step cannot be %d", *n.Step)
	}
	return nil
}

// sliceOf is Python's slice.indices, with the count in place of the stop.
func (o *options) sliceOf(length int) (start, count, step int) {
	if step = 1; o.Step != nil {
		step = *o.Step
	}
	low, high := 0, length
	start, stop := low, high
	if step < 0 {
		low, high = -1, length-1
		start, stop = high, low
	}
	clamp := func(given *int, otherwise int) int {
		switch {
		case given == nil:
			return otherwise
		case *given < 0:
			return max(*given+length, low)
		}
		return min(*given, high)
	}
	start, stop = clamp(o.Start, start), clamp(o.Stop, stop)
	if step > 0 && start < stop {
		count = (stop-start-1)/step + 1
	} else if step < 0 && stop < start {
		count = (start-stop-1)/-step + 1
	}
	return start, count, step
}

func buildSlice(n *node, args []*value) (*value, error) {
	v := args[0]
	if err := needAxis(v); err != nil {
		return nil, err
	}
	t, shape := v.typ, shapeOf(v.typ)
	if shape[0] != column.Unknown {
		_, count, _ := n.sliceOf(shape[0])
		t = withShape(t, []int{count}, shape[1:])
	}
	return v.rearrange(t, len(shape), nil, func(shape []int, out *layout) error {
		start, count, step := n.sliceOf(shape[0])
		size := column.Product(shape[1:])
		if step == 1 {
			out.take(start*size, count*size)
		}
		for i := 0; i < count && step != 1; i++ {
			out.take((start+i*step)*size, size)
		}
		shape[0] = count
		out.add(shape)
		return nil
	}), nil
}

func checkPadTo(n *node) error {
	if n.N < 0 {
		return fmt.Errorf("the length cannot be %d", n.N)
	}
	return checkSize([]int{n.N})
}

func buildPadTo(n *node, args []*value) (*value, error) {
	v := args[0]
	if err := errors.Join(needAxis(v), needFlat(v)); err != nil {
		return nil, err
	}
	shape := shapeOf(v.typ)
	if shape[0] > n.N {
		return nil, fmt.Errorf("%s is longer than %d; cut it with [:%[2]d]", v, n.N)
	}
	t := withShape(v.typ, []int{n.N}, shape[1:])
	if err := checkSize(t.Shape); err != nil {
		return nil, err
	}
	padding := n.Fill
	if n.written["fill"] == nil {
		padding = *integerLiteral(0)
	}
	if isText(v.kind()) && padding.kind == column.Int64 && padding.float == 0 {
		padding = literal{kind: column.String}
	}
	fill, err := columnOf([]literal{padding}, t.Elem)
	if err != nil {
		return nil, err
	}
	return v.rearrange(t, len(shape), fill, func(shape []int, out *layout) error {
		have := column.Product(shape)
		if shape[0] > n.N {
			return fmt.Errorf("has length %d, more than pad_to(%d) allows; write [:%[2]d].pad_to(%[2]d) to cut it", shape[0], n.N)
		}
		shape[0] = n.N
		if err := checkSize(shape); err != nil {
			return fmt.Errorf("cannot be padded: %w", err)
		}
		out.take(0, have)
		out.pad(column.Product(shape) - have)
		out.add(shape)
		return nil
	}), nil
}

func checkReshape(n *node) error {
	free := slices.Index(n.Shape, column.Unknown)
	for axis, d := range n.Shape {
		if d < 0 && axis != free || d == 0 && free >= 0 {
			return fmt.Errorf("%v is not a shape; one dimension may be -1 if the others are positive", n.Shape)
		}
	}
	return checkSize(n.Shape)
}

// fit appends to into the shape that holds size values, with its -1 worked out.
func fit(shape []int, size int, into []int) ([]int, bool) {
	into = append(into, shape...)
	if free := slices.Index(shape, column.Unknown); free >= 0 {
		into[free] = size / -column.Product(shape)
	}
	return into, column.Product(into) == size
}

func buildReshape(n *node, args []*value) (*value, error) {
	v := args[0]
	if err := needFlat(v); err != nil {
		return nil, err
	}
	if from := shapeOf(v.typ); !slices.Contains(from, column.Unknown) {
		shape, ok := fit(n.Shape, column.Product(from), nil)
		if !ok {
			return nil, fmt.Errorf("%s cannot take the shape %v", v, n.Shape)
		}
		return v.relabel(column.TensorOf(v.item(), shape...)), nil
	}
	return v.rearrange(withShape(v.typ, nil, n.Shape), len(n.Shape), nil, func(shape []int, out *layout) error {
		size := column.Product(shape)
		fitted, ok := fit(n.Shape, size, shape[:0])
		if !ok {
			return fmt.Errorf("has %d values, which cannot take the shape %v", size, n.Shape)
		}
		out.take(0, size)
		out.add(fitted)
		return nil
	}), nil
}

// relabel gives v another fixed shape of the same size, which moves no values.
func (v *value) relabel(t *column.Type) *value {
	source := v.evaluator()
	return &value{typ: t, field: v.field, eval: func(r *run, dst mem.Buffer) (column.Column, error) {
		c, err := source(r, dst)
		if err != nil || c.Type == t {
			return c, err
		}
		defer c.Release()
		if t.Kind == column.Tensor {
			return column.Column{Type: t, Len: c.Len, Valid: c.Valid.Retain(), Children: []column.Column{c.Flat().Retain()}}, nil
		}
		out := c.Flat().Retain()
		out.Valid = bothValid(r.account, out.Valid, c.Valid)
		return out, nil
	}}
}

func buildLength(_ *node, args []*value) (*value, error) {
	v, t := args[0], column.Scalar(column.Int64)
	if v.typ.Elem == nil && !isText(v.typ.Kind) {
		return nil, fmt.Errorf("%s has no length; lists, tensors, strings and bytes have", v)
	}
	return v.derive(t, func(r *run, c *column.Column, dst mem.Buffer) (column.Column, error) {
		out := allocate(r.account, t, c.Len, dst)
		out.Valid = c.Valid.Retain()
		lengths, bounds := mem.View[int64](out.Data), c.Bounds()
		var shape []int
		for row := range lengths {
			switch c.Type.Kind {
			case column.Tensor:
				shape = c.ShapeAt(row, shape[:0])
				lengths[row] = int64(shape[0])
			case column.String:
				lengths[row] = int64(utf8.RuneCount(c.BytesAt(row)))
			default:
				lengths[row] = bounds[row+1] - bounds[row]
			}
		}
		return out, nil
	}), nil
}
