package numbers

import (
	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/expr/vector"
)

func init() {
	expr.Register(
		expr.Definition{Name: "where", Operands: 3, Op: expr.Func(where)},
		expr.Definition{Name: "is_null", Operands: 1, Op: expr.Func(isNull), Reads: expr.Nullness},
		expr.Definition{Name: "fill_null", Operands: 2, Op: expr.Func(fillNull)},
	)
}

// threeValued is SQL's "and" or "or", which is not null where one side decides it alone.
func threeValued(op vector.Opcode, x, y *expr.Value) *expr.Value {
	decides := func(v *expr.Value) *expr.Value {
		if op == vector.And {
			return expr.Apply(vector.And, column.Bool, expr.Present(v), not(v))
		}
		return expr.Apply(vector.And, column.Bool, expr.Present(v), v)
	}
	out := expr.Apply(op, column.Bool, x, y)
	out.Valid = expr.Apply(vector.Or, column.Bool, expr.Apply(vector.And, column.Bool, expr.Present(x), expr.Present(y)), expr.Apply(vector.Or, column.Bool, decides(x), decides(y)))
	return out
}

// choose takes each item, null or not, from x where condition holds and from y elsewhere.
// x and y have one type of item.
func choose(condition, x, y *expr.Value) (*expr.Value, error) {
	args := []*expr.Value{condition, x, y}
	axes, err := expr.CommonAxes(args)
	if err != nil {
		return nil, err
	}
	t := kernel.WithItem(axes, x.Item())
	if k := x.Kind(); !kernel.IsText(k) && !k.IsDecimal() {
		valid := expr.Apply(vector.And, column.Bool, expr.Present(condition), expr.Apply(vector.Select, column.Bool, condition, expr.Present(x), expr.Present(y)))
		return &expr.Value{Type: t, Field: expr.FirstField(args), Opcode: vector.Select, Operands: args, Valid: valid}, nil
	}
	return expr.Itemwise(t, args, func(a *mem.Account, operands []column.Column, n int, _ mem.Buffer) (column.Column, error) {
		picks := make([]column.Pick, n)
		for i, holds := range operands[0].Data.Bytes {
			picks[i] = column.PickOf(int(min(holds, 1)), i)
		}
		out := column.Gather(a, []*column.Column{&operands[2], &operands[1]}, picks)
		out.Valid = kernel.BothValid(a, out.Valid, operands[0].Valid)
		return out, nil
	}), nil
}

func where(args []*expr.Value) (*expr.Value, error) {
	if _, err := CommonKind(args[:1]); err != nil {
		return nil, err
	}
	return chooseAny(args[0].Cast(column.Bool), args[1], args[2])
}

// chooseAny is choose for values whose types may differ.
func chooseAny(condition, x, y *expr.Value) (*expr.Value, error) {
	choices, err := zeroUnchosenTimes(condition, x, y)
	if err == nil {
		choices, err = Unify(choices)
	}
	if err != nil {
		return nil, err
	}
	return choose(condition, choices[0], choices[1])
}

func isNull(args []*expr.Value) (*expr.Value, error) {
	v, t := args[0], column.Scalar(column.Bool)
	if v.Type.Elem == nil {
		return not(expr.Present(v)), nil
	}
	return v.Derive(t, func(r *expr.Run, c *column.Column, dst mem.Buffer) (column.Column, error) {
		out := kernel.Allocate(r.Account, t, c.Len, dst)
		clear(out.Data.Bytes)
		for row, valid := range c.Valid.Bytes {
			out.Data.Bytes[row] = 1 - min(valid, 1)
		}
		return out, nil
	}), nil
}

func fillNull(args []*expr.Value) (*expr.Value, error) {
	v, fill := args[0], args[1]
	if fill.Weak != nil && v.Kind() != column.Struct {
		// Filling keeps the column's type, where arithmetic with the same literal might widen it.
		var err error
		if v.Type.Kind == column.List && fill.Weak.Kind == column.List {
			return fillLists(v, fill.Weak)
		}
		if fill, err = fill.Weak.Value(v.Item()); err != nil {
			return nil, err
		}
	}
	if v.Type.Elem != nil {
		v = v.Derive(v.Type, func(r *expr.Run, c *column.Column, _ mem.Buffer) (column.Column, error) {
			return openNullRows(r.Account, c), nil
		})
	}
	keep := expr.Present(v)
	if k := v.Kind(); k.Float() || kernel.IsTime(k) {
		keep = expr.Apply(vector.And, column.Bool, keep, isNumber(v))
		keep.Valid = expr.True()
	}
	out, err := chooseAny(keep, v, fill)
	if err == nil && fill.IsConstant {
		out.Valid = expr.True()
	}
	return out, err
}

// isNumber is false for NaN and NaT.
func isNumber(v *expr.Value) *expr.Value {
	if kernel.IsTime(v.Kind()) {
		return expr.Apply(vector.Ne, column.Bool, v, expr.Constant(column.Int64, notATime))
	}
	wide := v.Cast(max(v.Kind(), column.Float32))
	return expr.Apply(vector.Eq, column.Bool, wide, wide)
}

// openNullRows makes each null list empty, and turns each null tensor into a tensor of nulls.
func openNullRows(a *mem.Account, c *column.Column) column.Column {
	if c.Type.Elem == nil {
		return c.Retain()
	}
	blank := kernel.BlankRow(a, c.Type)
	defer blank.Release()
	out := replaceNullRows(a, c, &blank)
	items := openNullRows(a, &out.Children[0])
	out.Children[0].Release()
	out.Children[0] = items
	return out
}

func replaceNullRows(a *mem.Account, c, replacement *column.Column) (out column.Column) {
	if c.Nulls() == 0 {
		out = c.Retain()
	} else {
		picks := make([]column.Pick, c.Len)
		for row := range picks {
			if picks[row] = column.PickOf(0, row); c.IsNull(row) {
				picks[row] = column.PickOf(1, 0)
			}
		}
		out = column.Gather(a, []*column.Column{c, replacement}, picks)
	}
	kernel.DropFullValidity(&out)
	return out
}

func fillLists(v *expr.Value, list *expr.Literal) (*expr.Value, error) {
	items, err := expr.ColumnOf(list.Items, v.Type.Elem)
	if err != nil {
		return nil, err
	}
	return v.Derive(v.Type, func(r *expr.Run, c *column.Column, _ mem.Buffer) (column.Column, error) {
		row := kernel.BlankRow(r.Account, c.Type)
		defer row.Release()
		if items.Len > 0 {
			row.Children[0].Release()
			row.Children[0], row.Bounds()[1] = *items, int64(items.Len)
		}
		return replaceNullRows(r.Account, c, &row), nil
	}), nil
}
