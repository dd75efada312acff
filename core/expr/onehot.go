package expr

import (
	"cmp"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

func checkOneHot(n *node) error {
	if n.Depth < 1 {
		return fmt.Errorf("the depth must be positive, not %d", n.Depth)
	}
	return checkSize([]int{n.Depth})
}

func buildOneHot(n *node, args []*value) (*value, error) {
	v := args[0]
	if !v.kind().Integer() && v.kind() != column.Bool {
		return nil, fmt.Errorf("it takes integers, not %s; use cast, lookup or hash_bucket first", v)
	}
	for t := v.typ; t.Elem != nil; t = t.Elem {
		if t.Kind == column.Tensor && t.Elem.Elem != nil {
			return nil, fmt.Errorf("%s is a tensor of lists; unbatch it first", v)
		}
	}
	item, err := column.ParseScalar(cmp.Or(n.DType, "float32"))
	if err != nil {
		return nil, err
	}
	one, err := columnOf([]literal{*integerLiteral(1)}, item)
	if err != nil {
		return nil, fmt.Errorf("the dtype must be a number, not %s", item)
	}
	t := withItem(v.typ, column.TensorOf(item, n.Depth))
	return v.widen().derive(t, func(r *run, c *column.Column, dst mem.Buffer) (column.Column, error) {
		if err := claimItems(r.account, item, countItems(c)*n.Depth, dst); err != nil {
			return column.Column{}, err
		}
		return oneHot(r.account, c, t, one.Data.Bytes, dst), nil
	}), checkSize(t.Shape)
}

// oneHot returns c's rows as type t, which has one more axis.
func oneHot(a *mem.Account, c *column.Column, t *column.Type, one []byte, dst mem.Buffer) column.Column {
	out := column.Column{Type: t, Len: c.Len, Valid: c.Valid.Retain()}
	indices := c
	if c.Type.Elem != nil {
		items := c.Values()
		defer items.Release()
		indices = &items
	}
	if t.Kind == column.List {
		out.Offsets, out.Children = offsetsFromZero(a, c), []column.Column{oneHot(a, indices, t.Elem, one, dst)}
		return out
	}
	depth := t.Shape[len(t.Shape)-1]
	hot := allocate(a, t.Elem, indices.Len*depth, dst)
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
	rows := shapeList{typ: t}
	var shape []int
	for row := 0; row < c.Len && t.VariableShape(); row++ {
		shape = append(c.ShapeAt(row, shape[:0]), depth)
		rows.add(shape)
	}
	rows.describe(a, &out)
	return out
}
