package expr

import (
	"errors"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr/kernel"
	"headrace/core/expr/vector"
)

// An evaluator returns a column with a row for each input row. If dst is present it has room for
// exactly the column's values, and the evaluator saves a copy by writing them there.
type evaluator func(r *Run, dst mem.Buffer) (column.Column, error)

// A Value is a compiled expression. It is one of
//
//   - a constant scalar of fixed width, from Constant;
//   - a loop of package vector on Operands, from Apply, which its user may fuse with its own work;
//   - a kernel, from Derive, Itemwise, Rearrange, Combine or a Joint;
//   - a dict of values, from Dict.
type Value struct {
	Type  *column.Type
	Field string   // The input field that errors blame, as in ["image"][0].
	Weak  *Literal // Set for a literal that takes the type of what it is used with.

	IsConstant bool
	Bits       uint64

	Opcode   vector.Opcode
	Operands []*Value
	Valid    *Value // Where the result is not null; nil for wherever no operand is.

	eval      evaluator
	reference bool     // It is a part of the input, passed on without a copy.
	entries   []*Value // Of a Dict.
	target    *int     // Of a Joint's result: where the compiler notes its place in Program.Targets.
}

// Item returns the type beneath all of v's lists and tensors.
func (v *Value) Item() *column.Type { return kernel.ItemOf(v.Type) }

// Kind returns the kind of Item.
func (v *Value) Kind() column.Kind { return v.Item().Kind }

func (v *Value) evaluator() evaluator {
	if v.eval != nil {
		return v.eval
	}
	return fuse(v)
}

// String names v for a message.
func (v *Value) String() string {
	switch {
	case v.Weak != nil:
		return "the literal " + v.Weak.String()
	case v.reference && v.Field != "":
		return fmt.Sprintf("field %s (%s)", v.Field, v.Type)
	}
	return v.Type.String()
}

// Derive returns a value of type t that f computes from v's column, which it borrows. If dst is present it has room for
// exactly the result's items, and f saves a copy by writing them there. f blames a bad row with kernel.RowErrorf.
func (v *Value) Derive(t *column.Type, f func(r *Run, c *column.Column, dst mem.Buffer) (column.Column, error)) *Value {
	source := v.evaluator()
	return &Value{Type: t, Field: v.Field, eval: func(r *Run, dst mem.Buffer) (column.Column, error) {
		c, err := source(r, mem.Buffer{})
		if err != nil {
			return column.Column{}, err
		}
		defer c.Release()
		out, err := f(r, &c, dst)
		return out, blameField(err, v.Field)
	}}
}

// Combine is Derive for several operands. f names the field in a row's error itself.
func Combine(t *column.Type, operands []*Value, f func(r *Run, columns []column.Column, dst mem.Buffer) (column.Column, error)) *Value {
	sources := evaluators(operands)
	return &Value{Type: t, Field: FirstField(operands), eval: func(r *Run, dst mem.Buffer) (column.Column, error) {
		columns, err := evaluateAll(r, sources)
		if err != nil {
			return column.Column{}, err
		}
		defer column.ReleaseAll(columns)
		return f(r, columns, dst)
	}}
}

func evaluators(values []*Value) []evaluator {
	sources := make([]evaluator, len(values))
	for i, v := range values {
		sources[i] = v.evaluator()
	}
	return sources
}

func evaluateAll(r *Run, sources []evaluator) (_ []column.Column, err error) {
	columns := make([]column.Column, len(sources))
	for i, source := range sources {
		if columns[i], err = source(r, mem.Buffer{}); err != nil {
			column.ReleaseAll(columns[:i])
			return nil, err
		}
	}
	return columns, nil
}

// Itemwise returns a value of type t that broadcasts the operands to t's axes and applies f to their items.
// A list or tensor is null if any operand's row is; null items are f's concern.
func Itemwise(t *column.Type, operands []*Value, f kernel.ItemFunc) *Value {
	field := FirstField(operands)
	return Combine(t, operands, func(r *Run, columns []column.Column, dst mem.Buffer) (column.Column, error) {
		out, err := kernel.ApplyToItems(r.Account, t, columns, r.in.Len, dst, f)
		return out, blameField(err, field)
	})
}

// Rearrange returns a value that kernel.Rearrange makes of v's items and of fill.
func (v *Value) Rearrange(t *column.Type, rank int, fill *column.Column, place func(shape []int, out *kernel.Arrangement) error) *Value {
	return v.Derive(t, func(r *Run, c *column.Column, dst mem.Buffer) (column.Column, error) {
		return kernel.Rearrange(r.Account, c, t, rank, fill, dst, place)
	})
}

// Relabel gives v another fixed shape of the same size, which moves no values.
func (v *Value) Relabel(t *column.Type) *Value {
	source := v.evaluator()
	return &Value{Type: t, Field: v.Field, eval: func(r *Run, dst mem.Buffer) (column.Column, error) {
		c, err := source(r, dst)
		if err != nil || c.Type == t {
			return c, err
		}
		defer c.Release()
		if t.Kind == column.Tensor {
			return column.Column{Type: t, Len: c.Len, Valid: c.Valid.Retain(), Children: []column.Column{c.Flat().Retain()}}, nil
		}
		out := c.Flat().Retain()
		out.Valid = kernel.BothValid(r.Account, out.Valid, c.Valid)
		return out, nil
	}}
}

func blameField(err error, field string) error {
	if err == nil {
		return nil
	}
	if e := (*column.RowError)(nil); errors.As(err, &e) {
		e.Field = field
	}
	return err
}

// FirstField returns the Field for a result of these values.
func FirstField(values []*Value) string {
	for _, v := range values {
		if v.Field != "" {
			return v.Field
		}
	}
	return ""
}
