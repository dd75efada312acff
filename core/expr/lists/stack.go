package lists

import (
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/expr/numbers"
)

func init() { expr.Register(expr.Definition{Name: "stack", Operands: expr.AnyNumber, Op: &stack{}}) }

type stack struct{}

func (*stack) Check(n *expr.Node) error {
	if len(n.Operands) == 0 {
		return errors.New("there must be at least one expression")
	}
	return nil
}

func (*stack) Compile(c *expr.Call) (*expr.Value, error) {
	args := c.Operands
	shape := slices.Clone(kernel.ShapeOf(args[0].Type))
	for _, v := range args {
		if err := needFlat(v); err != nil {
			return nil, err
		}
		next := kernel.ShapeOf(v.Type)
		agree := func(x, y int) bool { return x == y || x == column.Unknown || y == column.Unknown }
		if !slices.EqualFunc(shape, next, agree) {
			return nil, fmt.Errorf("%s and %s differ in shape; reshape or pad_to one of them", args[0], v)
		}
		for axis, d := range next {
			shape[axis] = max(shape[axis], d)
		}
	}
	args, err := numbers.Unify(args)
	if err != nil {
		return nil, err
	}
	t := column.TensorOf(args[0].Item(), slices.Insert(shape, 0, len(args))...)
	return expr.Combine(t, args, func(r *expr.Run, parts []column.Column, dst mem.Buffer) (column.Column, error) {
		if t.RowWidth() > 0 && !slices.ContainsFunc(parts, irregular) {
			return stackFixed(r.Account, t, parts, dst), nil
		}
		return stackRows(r.Account, t, parts, args)
	}), kernel.CheckSize(t.Shape)
}

func irregular(c column.Column) bool {
	return c.Offsets.Present() || c.Type.Elem != nil && (c.Valid.Present() || c.Children[0].Valid.Present())
}

// stackFixed joins numbers, which may be null, or tensors of one shape that have no nulls.
func stackFixed(a *mem.Account, t *column.Type, parts []column.Column, dst mem.Buffer) column.Column {
	out := kernel.Allocate(a, t, parts[0].Len, dst)
	items := out.Flat()
	// Each part makes a pass over the result, so take as many rows at a time as stay in the cache.
	width, count := parts[0].Type.RowWidth(), len(parts)
	tile := max(16<<10/(width*count), 16) * width
	for from, size := 0, out.Len*width; from < size; from += tile {
		for i := range parts {
			src := parts[i].Flat().Data.Bytes[from:min(from+tile, size)]
			interleave(mem.Borrow(items.Data.Bytes[from*count:]), mem.Borrow(src), width, i, count)
		}
	}
	for i := range parts {
		if !parts[i].Valid.Present() {
			continue
		}
		if !items.Valid.Present() {
			items.Valid = a.Alloc(items.Len)
			kernel.RepeatPrefix(items.Valid.Bytes, copy(items.Valid.Bytes, []byte{1}))
		}
		interleave(items.Valid, parts[i].Valid, 1, i, len(parts))
	}
	return out
}

// interleave copies each width bytes of src to the given place among every count in dst.
func interleave(dst, src mem.Buffer, width, place, count int) {
	switch width {
	case 1:
		scatter[uint8](dst, src, place, count)
	case 2:
		scatter[uint16](dst, src, place, count)
	case 4:
		scatter[uint32](dst, src, place, count)
	case 8:
		scatter[uint64](dst, src, place, count)
	default:
		for row := range len(src.Bytes) / width {
			copy(dst.Bytes[(row*count+place)*width:][:width], src.Bytes[row*width:])
		}
	}
}

func scatter[T any](dst, src mem.Buffer, place, count int) {
	out := mem.View[T](dst)
	for row, x := range mem.View[T](src) {
		out[row*count+place] = x
	}
}

// stackRows serves every type.
func stackRows(a *mem.Account, t *column.Type, parts []column.Column, args []*expr.Value) (column.Column, error) {
	out := column.Column{Type: t, Len: parts[0].Len}
	blank := kernel.BlankRow(a, t.Elem)
	defer blank.Release()
	sources := make([]*column.Column, len(parts), len(parts)+1)
	for i := range parts {
		if sources[i] = &parts[i]; parts[i].Type.Elem != nil {
			sources[i], out.Valid = &parts[i].Children[0], kernel.BothValid(a, out.Valid, parts[i].Valid)
		}
	}
	rows := kernel.ShapeList{Type: t}
	var picks []column.Pick
	var shape, next []int
	for row := range out.Len {
		if out.IsNull(row) {
			shape = kernel.EmptyShape(t, shape[:0])
			picks = append(picks, slices.Repeat([]column.Pick{column.PickOf(len(parts), 0)}, column.Product(shape))...)
			rows.Add(shape)
			continue
		}
		shape = parts[0].AxesAt(row, append(shape[:0], len(parts)))
		for i := range parts {
			if next = parts[i].AxesAt(row, next[:0]); !slices.Equal(shape[1:], next) {
				out.Release()
				return column.Column{}, &column.RowError{Row: row, Field: args[i].Field, Reason: fmt.Sprintf(
					"has shape %s, and cannot be stacked with %s; use pad_to", column.FormatShape(next), column.FormatShape(shape[1:]))}
			}
			from, to := row, row+1
			if len(next) > 0 {
				from, to = parts[i].Span(from, to)
			}
			for item := from; item < to; item++ {
				picks = append(picks, column.PickOf(i, item))
			}
		}
		rows.Add(shape)
	}
	out.Children = []column.Column{column.Gather(a, append(sources, &blank), picks)}
	rows.Describe(a, &out)
	return out, nil
}
