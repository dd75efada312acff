package lists

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/expr/numbers"
)

func init() { expr.Register(expr.Definition{Name: "concat", Operands: expr.AnyNumber, Op: &concat{}}) }

// concat joins texts into one text. Otherwise it joins lists, among which a single value counts as a list of one.
type concat struct{}

func (*concat) Check(n *expr.Node) error {
	if len(n.Operands) == 0 {
		return errors.New("there must be at least one expression")
	}
	return nil
}

func (*concat) Compile(c *expr.Call) (*expr.Value, error) {
	parts, err := withOneItemType(c.Operands)
	if err != nil {
		return nil, err
	}
	t, field := joinedType(parts), expr.FirstField(parts)
	return expr.Combine(t, parts, func(r *expr.Run, columns []column.Column, dst mem.Buffer) (column.Column, error) {
		out, err := join(r.Account, t, columns, dst)
		if bad := (*column.RowError)(nil); errors.As(err, &bad) {
			bad.Field = field
		}
		return out, err
	}), kernel.CheckSize(t.Shape)
}

// itemsOf returns the type of what a part adds to a list.
func itemsOf(v *expr.Value) *column.Type {
	if v.Type.Elem != nil {
		return v.Type.Elem
	}
	return v.Type
}

// withOneItemType converts parts to their common type. A constant list takes that of the others, as a single
// constant does, so that a prefix of ids does not widen them.
func withOneItemType(parts []*expr.Value) ([]*expr.Value, error) {
	var typed []*expr.Value
	for _, v := range parts {
		if len(v.Type.Shape) > 1 {
			return nil, fmt.Errorf("%s has %d axes; it takes texts, or lists and 1-D tensors", v, len(v.Type.Shape))
		} else if v.Weak == nil {
			typed = append(typed, v)
		}
	}
	if i := slices.IndexFunc(parts, func(v *expr.Value) bool { return needFlat(v) != nil }); i >= 0 {
		for _, v := range parts {
			if itemsOf(v) != itemsOf(parts[i]) {
				return nil, fmt.Errorf("%s and %s hold items of different types", parts[i], v)
			}
		}
		return parts, nil
	}
	if typed == nil {
		return numbers.Unify(parts)
	}
	typed, err := numbers.Unify(typed)
	parts = slices.Clone(parts)
	for i := 0; i < len(parts) && err == nil; i++ {
		if v := parts[i]; v.Weak != nil && !v.IsConstant {
			parts[i], err = v.Weak.Value(typed[0].Item())
		}
	}
	if err != nil {
		return nil, err
	}
	return numbers.Unify(parts)
}

func joinedType(parts []*expr.Value) *column.Type {
	item, length, hasAxis := itemsOf(parts[0]), 0, false
	for _, v := range parts {
		switch hasAxis = hasAxis || v.Type.Elem != nil; {
		case v.Type.Kind == column.List:
			return column.ListOf(item)
		case length == column.Unknown || v.Type.VariableShape():
			length = column.Unknown
		default:
			length += column.Product(v.Type.Shape)
		}
	}
	if !hasAxis && kernel.IsText(item.Kind) {
		return item
	}
	return column.TensorOf(item, length)
}

// A run is some of a part's items or, where texts are joined, of its bytes.
type run struct{ from, to int }

func runAt(part *column.Column, row int, ofBytes bool) run {
	if part.Type.Elem == nil && !ofBytes {
		return run{row, row + 1}
	}
	from, to := part.Span(row, row+1)
	return run{from, to}
}

// join returns rows of type t. One is null where any of its parts is.
func join(a *mem.Account, t *column.Type, parts []column.Column, dst mem.Buffer) (out column.Column, err error) {
	out = column.Column{Type: t, Len: parts[0].Len}
	isText := t.Elem == nil
	buffer, offsets := mem.Make[int64](a, out.Len+1)
	defer buffer.Release()
	offsets[0] = 0
	for row := range out.Len {
		length := 0
		for i := range parts {
			r := runAt(&parts[i], row, isText)
			length += r.to - r.from
		}
		if offsets[row+1] = offsets[row] + int64(length); length > math.MaxInt32 && t.Kind == column.Tensor {
			return column.Column{}, kernel.RowErrorf(row, "would have %d values, and a tensor holds fewer than 2^31", length)
		}
	}
	if total := int(offsets[out.Len]); isText {
		if err = a.Claim(total); err == nil {
			out.Data = a.Alloc(total)
			copyRuns(out.Data.Bytes, parts, 1, true)
		}
	} else if err = kernel.ClaimItems(a, t.Elem, total, dst); err == nil {
		out.Children = []column.Column{joinItems(a, t.Elem, parts, total, dst)}
	}
	if err != nil {
		return column.Column{}, err
	}
	for i := range parts {
		out.Valid = kernel.BothValid(a, out.Valid, parts[i].Valid)
	}
	if !t.FixedShape() {
		out.Offsets = buffer.Retain()
	}
	if t.VariableShape() {
		var dims []int32
		out.Dims, dims = mem.Make[int32](a, out.Len)
		for row := range dims {
			dims[row] = int32(offsets[row+1] - offsets[row])
		}
	}
	return out, nil
}

// itemColumn returns the column that a part's runs lie in.
func itemColumn(part *column.Column) *column.Column {
	if part.Type.Elem != nil {
		return &part.Children[0]
	}
	return part
}

func joinItems(a *mem.Account, item *column.Type, parts []column.Column, total int, dst mem.Buffer) column.Column {
	sources := make([]*column.Column, len(parts))
	for i := range parts {
		sources[i] = itemColumn(&parts[i])
	}
	if width := item.Kind.Width(); width > 0 && !slices.ContainsFunc(sources, func(c *column.Column) bool { return c.Valid.Present() }) {
		items := kernel.Allocate(a, item, total, dst)
		copyRuns(items.Data.Bytes, parts, width, false)
		return items
	}
	picks := make([]column.Pick, 0, total)
	for row := range parts[0].Len {
		for i := range parts {
			for r := runAt(&parts[i], row, false); r.from < r.to; r.from++ {
				picks = append(picks, column.PickOf(i, r.from))
			}
		}
	}
	return column.Gather(a, sources, picks)
}

func copyRuns(dst []byte, parts []column.Column, width int, ofBytes bool) {
	for row := range parts[0].Len {
		for i := range parts {
			r := runAt(&parts[i], row, ofBytes)
			dst = dst[copy(dst, itemColumn(&parts[i]).Data.Bytes[r.from*width:r.to*width]):]
		}
	}
}
