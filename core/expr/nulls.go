package expr

import (
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr/vector"
)

// present returns a value that is true where v's items are not null, and is never null itself.
func present(v *value) *value {
	if v.constant {
		return always()
	}
	out := apply(opPresent, column.Bool, v)
	out.valid = always()
	return out
}

// threeValued is SQL's "and" or "or", which is not null where one side decides it alone.
func threeValued(op vector.Opcode, x, y *value) *value {
	decides := func(v *value) *value {
		if op == vector.And {
			return apply(vector.And, column.Bool, present(v), not(v))
		}
		return apply(vector.And, column.Bool, present(v), v)
	}
	out := apply(op, column.Bool, x, y)
	out.valid = apply(vector.Or, column.Bool, apply(vector.And, column.Bool, present(x), present(y)), apply(vector.Or, column.Bool, decides(x), decides(y)))
	return out
}

// unify gives args one type of item.
func unify(args []*value) ([]*value, error) {
	if !slices.ContainsFunc(args, func(v *value) bool { return !v.kind().Numeric() }) {
		return convert(args, resultKind(args))
	}
	model := args[max(slices.IndexFunc(args, func(v *value) bool { return v.weak == nil }), 0)]
	out := slices.Clone(args)
	for i, v := range args {
		var err error
		switch {
		case v.kind() == column.Struct:
			err = fmt.Errorf("%s has columns of its own; choose one", v)
		case v.weak != nil:
			if out[i], err = v.weak.value(model.item()); err == nil && isTime(model.kind()) {
				out[i], err = out[i].asTime(commonTime(args))
			}
		case isTime(v.kind()) && v.kind() == model.kind():
			out[i], err = v.asTime(commonTime(args))
		case v.item() != model.item():
			err = fmt.Errorf("%s and %s have no common type; cast one of them", model, v)
		}
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

// choose takes each item, null or not, from x where condition holds and from y elsewhere.
// x and y have one type of item.
func choose(condition, x, y *value) (*value, error) {
	args := []*value{condition, x, y}
	frame, err := commonFrame(args)
	if err != nil {
		return nil, err
	}
	t := withItem(frame, x.item())
	if k := x.kind(); !isText(k) && !k.IsDecimal() {
		valid := apply(vector.And, column.Bool, present(condition), apply(vector.Select, column.Bool, condition, present(x), present(y)))
		return &value{typ: t, field: firstField(args), op: vector.Select, args: args, valid: valid}, nil
	}
	return itemwise(t, args, func(a *mem.Account, operands []column.Column, n int, _ mem.Buffer) (column.Column, error) {
		picks := make([]column.Pick, n)
		for i, holds := range operands[0].Data.Bytes {
			picks[i] = column.PickOf(int(min(holds, 1)), i)
		}
		out := column.Gather(a, []*column.Column{&operands[2], &operands[1]}, picks)
		out.Valid = bothValid(a, out.Valid, operands[0].Valid)
		return out, nil
	}), nil
}

func buildWhere(_ *node, args []*value) (*value, error) {
	if _, err := needNumbers(args[:1]); err != nil {
		return nil, err
	}
	return where(args[0].cast(column.Bool), args[1], args[2])
}

// where is choose for values whose types may differ.
func where(condition, x, y *value) (*value, error) {
	choices, err := zeroUnchosenTimes(condition, x, y)
	if err == nil {
		choices, err = unify(choices)
	}
	if err != nil {
		return nil, err
	}
	return choose(condition, choices[0], choices[1])
}

func buildIsNull(_ *node, args []*value) (*value, error) {
	v, t := args[0], column.Scalar(column.Bool)
	if v.typ.Elem == nil {
		return not(present(v)), nil
	}
	return v.derive(t, func(r *run, c *column.Column, dst mem.Buffer) (column.Column, error) {
		out := allocate(r.account, t, c.Len, dst)
		clear(out.Data.Bytes)
		for row, valid := range c.Valid.Bytes {
			out.Data.Bytes[row] = 1 - min(valid, 1)
		}
		return out, nil
	}), nil
}

func buildFillNull(_ *node, args []*value) (*value, error) {
	v, fill := args[0], args[1]
	if fill.weak != nil && v.kind() != column.Struct {
		// Filling keeps the column's type, where arithmetic with the same literal might widen it.
		var err error
		if v.typ.Kind == column.List && fill.weak.kind == column.List {
			return v.fillLists(fill.weak)
		}
		if fill, err = fill.weak.value(v.item()); err != nil {
			return nil, err
		}
	}
	if v.typ.Elem != nil {
		v = v.derive(v.typ, func(r *run, c *column.Column, _ mem.Buffer) (column.Column, error) {
			return openNullRows(r.account, c), nil
		})
	}
	keep := present(v)
	if k := v.kind(); k.Float() || isTime(k) {
		keep = apply(vector.And, column.Bool, keep, isNumber(v))
		keep.valid = always()
	}
	out, err := where(keep, v, fill)
	if err == nil && fill.constant {
		out.valid = always()
	}
	return out, err
}

// isNumber is false for NaN and NaT.
func isNumber(v *value) *value {
	if isTime(v.kind()) {
		return apply(vector.Ne, column.Bool, v, constantOf(column.Int64, notATime))
	}
	wide := v.cast(max(v.kind(), column.Float32))
	return apply(vector.Eq, column.Bool, wide, wide)
}

// openNullRows makes each null list empty, and turns each null tensor into a tensor of nulls.
func openNullRows(a *mem.Account, c *column.Column) column.Column {
	if c.Type.Elem == nil {
		return c.Retain()
	}
	blank := blankRow(a, c.Type)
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
	dropFullValidity(&out)
	return out
}

func (v *value) fillLists(list *literal) (*value, error) {
	items, err := columnOf(list.items, v.typ.Elem)
	if err != nil {
		return nil, err
	}
	return v.derive(v.typ, func(r *run, c *column.Column, _ mem.Buffer) (column.Column, error) {
		row := blankRow(r.account, c.Type)
		defer row.Release()
		if items.Len > 0 {
			row.Children[0].Release()
			row.Children[0], row.Bounds()[1] = *items, int64(items.Len)
		}
		return replaceNullRows(r.account, c, &row), nil
	}), nil
}
