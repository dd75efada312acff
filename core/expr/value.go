package expr

import (
	"errors"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr/vector"
)

// A run is one call of Program.Run.
type run struct {
	account *mem.Account
	in      *column.Column
	draw    func(step, row int) uint64
}

// An evaluator returns a column with a row for each input row. If dst is present it has room for
// exactly the column's values, and the evaluator saves a copy by writing them there.
type evaluator func(r *run, dst mem.Buffer) (column.Column, error)

// A value is a compiled expression. It is one of
//
//   - a constant scalar of fixed width;
//   - an elementwise operation on args, which its user may fuse with its own work;
//   - anything else, which has eval.
type value struct {
	typ   *column.Type
	field string   // The input field that errors blame, as in ["image"][0].
	weak  *literal // Set for a literal that takes the type of what it is used with.

	constant bool
	bits     uint64

	op    vector.Opcode
	args  []*value
	valid *value // Where the result is not null; nil for wherever no argument is.

	eval      evaluator
	reference bool // It is a part of the input, passed on without a copy.
}

func constantOf(k column.Kind, bits uint64) *value {
	return &value{typ: column.Scalar(k), constant: true, bits: bits}
}

func always() *value { return constantOf(column.Bool, 1) }

// item returns the type beneath all of v's lists and tensors.
func (v *value) item() *column.Type { return itemOf(v.typ) }

func (v *value) kind() column.Kind { return v.item().Kind }

func (v *value) evaluator() evaluator {
	if v.eval != nil {
		return v.eval
	}
	return fuse(v)
}

// String names v for a message.
func (v *value) String() string {
	switch {
	case v.weak != nil:
		return "the literal " + v.weak.String()
	case v.reference && v.field != "":
		return fmt.Sprintf("field %s (%s)", v.field, v.typ)
	}
	return v.typ.String()
}

// derive returns a value of type t that f computes from v's column, which it borrows.
func (v *value) derive(t *column.Type, f func(r *run, c *column.Column, dst mem.Buffer) (column.Column, error)) *value {
	source := v.evaluator()
	return &value{typ: t, field: v.field, eval: func(r *run, dst mem.Buffer) (column.Column, error) {
		c, err := source(r, mem.Buffer{})
		if err != nil {
			return column.Column{}, err
		}
		defer c.Release()
		out, err := f(r, &c, dst)
		return out, blameField(err, v.field)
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

func rowError(row int, format string, args ...any) error {
	return &column.RowError{Row: row, Reason: fmt.Sprintf(format, args...)}
}

func firstField(values []*value) string {
	for _, v := range values {
		if v.field != "" {
			return v.field
		}
	}
	return ""
}

func evaluators(values []*value) []evaluator {
	all := make([]evaluator, len(values))
	for i, v := range values {
		all[i] = v.evaluator()
	}
	return all
}

// evaluate returns a column from each source, or none.
func (r *run) evaluate(sources []evaluator) ([]column.Column, error) {
	columns := make([]column.Column, len(sources))
	for i, source := range sources {
		var err error
		if columns[i], err = source(r, mem.Buffer{}); err != nil {
			column.ReleaseAll(columns[:i])
			return nil, err
		}
	}
	return columns, nil
}

// allocate is column.Make, in dst if that is present.
func allocate(a *mem.Account, t *column.Type, n int, dst mem.Buffer) column.Column {
	switch {
	case !dst.Present():
		return column.Make(a, t, n)
	case t.Kind == column.Tensor:
		return column.Column{Type: t, Len: n, Children: []column.Column{allocate(a, t.Elem, n*column.Product(t.Shape), dst)}}
	}
	return column.Column{Type: t, Len: n, Data: dst.Retain()}
}

// bothValid consumes x, and returns the validity that is null where x or y is.
func bothValid(a *mem.Account, x, y mem.Buffer) mem.Buffer {
	switch {
	case !y.Present():
		return x
	case !x.Present():
		return y.Retain()
	}
	defer x.Release()
	out := a.Alloc(len(x.Bytes))
	for i, valid := range x.Bytes {
		out.Bytes[i] = min(valid, y.Bytes[i])
	}
	return out
}
