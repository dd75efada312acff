package lists

import (
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func init() {
	expr.Register(expr.Definition{Name: "one_hot", Operands: 1, Op: &oneHot{DType: "float32"}})
}

type oneHot struct {
	Depth int    `json:"depth" expr:"required"`
	DType string `json:"dtype"`
}

func (o *oneHot) Check(*expr.Node) error {
	if o.Depth < 1 {
		return fmt.Errorf("the depth must be positive, not %d", o.Depth)
	}
	return kernel.CheckSize([]int{o.Depth})
}

// one checks that v holds indices, and returns the value 1 in the result's dtype.
func (o *oneHot) one(v *expr.Value) (*column.Column, error) {
	if !v.Kind().Integer() && v.Kind() != column.Bool {
		return nil, fmt.Errorf("it takes integers, not %s; use cast, lookup or hash_bucket first", v)
	}
	item, err := column.ParseScalar(o.DType)
	if err != nil {
		return nil, err
	}
	one, err := expr.ColumnOf([]expr.Literal{*expr.IntegerLiteral(1)}, item)
	if err != nil {
		return nil, fmt.Errorf("the dtype must be a number, not %s", item)
	}
	return one, nil
}

func (o *oneHot) Compile(c *expr.Call) (*expr.Value, error) {
	v := c.Operands[0]
	one, err := o.one(v)
	if err != nil {
		return nil, err
	}
	for t := v.Type; t.Elem != nil; t = t.Elem {
		if t.Kind == column.Tensor && t.Elem.Elem != nil {
			return nil, fmt.Errorf("%s is a tensor of lists; unbatch it first", v)
		}
	}
	item := one.Type
	t := kernel.WithItem(v.Type, column.TensorOf(item, o.Depth))
	return v.Widen().Derive(t, func(r *expr.Run, c *column.Column, dst mem.Buffer) (column.Column, error) {
		if err := kernel.ClaimItems(r.Account, item, countItems(c)*o.Depth, dst); err != nil {
			return column.Column{}, err
		}
		return encode(r.Account, c, t, one.Data.Bytes, dst), nil
	}), kernel.CheckSize(t.Shape)
}

// encode returns c's rows as type t, which has one more axis.
func encode(a *mem.Account, c *column.Column, t *column.Type, one []byte, dst mem.Buffer) column.Column {
	out := column.Column{Type: t, Len: c.Len, Valid: c.Valid.Retain()}
	indices := c
	if c.Type.Elem != nil {
		items := c.Values()
		defer items.Release()
		indices = &items
	}
	if t.Kind == column.List {
		out.Offsets, out.Children = kernel.OffsetsFromZero(a, c), []column.Column{encode(a, indices, t.Elem, one, dst)}
		return out
	}
	depth := t.Shape[len(t.Shape)-1]
	hot := kernel.Allocate(a, t.Elem, indices.Len*depth, dst)
	clear(hot.Data.Bytes)
	for i, index := range mem.View[uint64](indices.Data) {
		if index < uint64(depth) {
			copy(hot.Data.Bytes[(i*depth+int(index))*len(one):], one)
		}
	}
	if indices != c && indices.Valid.Present() {
		hot.Valid = a.Alloc(hot.Len)
		for i := range hot.Valid.Bytes {
			hot.Valid.Bytes[i] = indices.Valid.Bytes[i/depth]
		}
	}
	out.Children = []column.Column{hot}
	rows := kernel.ShapeList{Type: t}
	var shape []int
	for row := 0; row < c.Len && t.VariableShape(); row++ {
		shape = append(c.ShapeAt(row, shape[:0]), depth)
		rows.Add(shape)
	}
	rows.Describe(a, &out)
	return out
}

// countItems returns how many values lie beneath all of c's lists and tensors.
func countItems(c *column.Column) int {
	from, to := 0, c.Len
	for ; c.Type.Elem != nil; c = &c.Children[0] {
		from, to = c.Span(from, to)
	}
	return to - from
}
