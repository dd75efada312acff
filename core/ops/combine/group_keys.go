package combine

import (
	"cmp"
	"errors"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/ops"
)

// This file reads the keys and sizes that come with the input of GroupByWindow.

// A groupKey is an int64, a string or bytes.
type groupKey struct {
	kind   column.Kind
	number int64
	text   string
}

func (k groupKey) compare(other groupKey) int {
	return cmp.Or(cmp.Compare(k.number, other.number), cmp.Compare(k.text, other.text))
}

func (k groupKey) column(a *mem.Account) column.Column {
	if k.kind == column.Int64 {
		return column.FromValues(a, k.kind, []int64{k.number})
	}
	return column.FromStrings(a, k.kind, []string{k.text})
}

// keyedRows borrow the parts of some of the input's rows.
type keyedRows struct {
	keys, elements *column.Column
	sizes          *column.Column // nil if all are fixedSize.
	fixedSize      int64
}

func (g *GroupByWindow) partsOf(rows *column.Column) keyedRows {
	parts := keyedRows{fixedSize: ops.OrZero(g.Size)}
	if g.Size == nil {
		parts.sizes, rows = &rows.Children[0], &rows.Children[1]
	}
	parts.keys, parts.elements = &rows.Children[0], &rows.Children[1]
	return parts
}

func (r keyedRows) key(row int) groupKey {
	if r.keys.Type.Kind == column.Int64 {
		return groupKey{kind: column.Int64, number: mem.View[int64](r.keys.Data)[row]}
	}
	return groupKey{kind: r.keys.Type.Kind, text: string(r.keys.BytesAt(row))}
}

func (r keyedRows) size(row int) int64 {
	if r.sizes == nil {
		return r.fixedSize
	}
	return mem.View[int64](r.sizes.Data)[row]
}

func isPair(t *column.Type) bool { return t.Tuple && len(t.Fields) == 2 }

func isText(t *column.Type) bool { return t.Kind == column.String || t.Kind == column.Bytes }

// checkInput checks the type of the input's elements, which may be nil.
func (g *GroupByWindow) checkInput(t *column.Type) error {
	if t == nil {
		return nil
	}
	if g.Size == nil && isPair(t) {
		if size := t.Fields[0].Type; !size.Kind.Integer() {
			return fmt.Errorf("window_size_func gives %s; it must give one integer", size)
		}
		t = t.Fields[1].Type
	}
	if !isPair(t) {
		return errors.New("each element of its input must be (key, element) or, without a window_size, (size, (key, element))")
	}
	if key := t.Fields[0].Type; !key.Kind.Integer() && key.Kind != column.Bool && !isText(key) {
		return fmt.Errorf("the key is %s; it must be one integer, bool or string for each element", key)
	}
	return nil
}

// screen returns the step that makes sizes and numeric keys int64, and fails the elements whose own cannot be used.
func (g *GroupByWindow) screen(s *core.Scope) adapter {
	return func(c *core.Chunk, emit core.Emit) error {
		if c = ops.Unbatched(s, c, nil); c.Fault != nil {
			emit(c)
			return nil
		}
		return ops.Isolate(s, c, emit, func(part *core.Chunk, _ int) error {
			if err := g.checkInput(part.Data.Type); err != nil {
				return core.Errorf(core.PlanError, "%s: %s", s.Node.Name, err)
			}
			rows, err := g.widened(s.Memory, g.partsOf(&part.Data))
			if err == nil {
				emit(part.With(rows))
			}
			return err
		})
	}
}

func (g *GroupByWindow) widened(a *mem.Account, rows keyedRows) (column.Column, error) {
	keys, err := asKeys(a, rows.keys, "key")
	if err != nil {
		return keys, err
	}
	pairs := ops.TupleOf(keys, rows.elements.Retain())
	if g.Size != nil {
		return pairs, nil
	}
	defer pairs.Release()
	sizes, err := asKeys(a, rows.sizes, "window's size")
	if err != nil {
		return sizes, err
	}
	for row, size := range mem.View[int64](sizes.Data)[:sizes.Len] {
		if size < 1 {
			sizes.Release()
			return column.Column{}, &column.RowError{Row: row, Reason: fmt.Sprintf("has a window_size of %d in group_by_window; it must be 1 or more", size)}
		}
	}
	return ops.TupleOf(sizes, pairs.Retain()), nil
}

// asKeys returns text as it is, and numbers as int64.
func asKeys(a *mem.Account, values *column.Column, what string) (column.Column, error) {
	for row := range values.Len {
		if values.IsNull(row) {
			return column.Column{}, &column.RowError{Row: row, Reason: "has null as its " + what + " in group_by_window. Use fill_null() on it"}
		}
	}
	if isText(values.Type) {
		return values.Retain(), nil
	}
	return column.Convert(a, values, column.Scalar(column.Int64))
}
