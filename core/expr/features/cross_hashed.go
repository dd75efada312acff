package features

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/dgryski/go-farm"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func init() {
	expr.Register(expr.Definition{Name: "cross_hashed", Operands: expr.AnyNumber, Op: &crossHashed{}})
}

// crossHashed is tf.sparse.cross_hashed: a bucket for each way to take one item from every operand, with the last
// operand's varying fastest.
type crossHashed struct {
	Buckets int    `json:"num_buckets" expr:"required"`
	Key     uint64 `json:"hash_key"`
}

// defaultHashKey is TensorFlow's, which also stands for a key of 0.
const defaultHashKey = 0xDECAFCAFFE

func (o *crossHashed) Check(n *expr.Node) error {
	if len(n.Operands) < 2 {
		return errors.New("a cross needs at least two expressions; hash_bucket hashes one")
	}
	return checkBuckets(o.Buckets)
}

func (o *crossHashed) Compile(c *expr.Call) (*expr.Value, error) {
	index := column.Scalar(column.Int64)
	t, hashes := index, make([]*expr.Value, len(c.Operands))
	for i, v := range c.Operands {
		switch {
		case v.Kind() != column.Bool && needKeys(v) != nil:
			return nil, fmt.Errorf("it takes strings, bytes or integers, not %s; bucketize or cast it first", v)
		case v.Type.Elem == nil:
		case len(v.Type.Shape) > 1 || v.Type.Elem.Elem != nil:
			return nil, fmt.Errorf("%s has several axes; it takes single values, lists and 1-D tensors", v)
		case v.Type.FixedShape() && t.Kind != column.List:
			if err := kernel.CheckSize([]int{column.Product(t.Shape), v.Type.Shape[0]}); err != nil {
				return nil, err
			}
			t = column.TensorOf(index, column.Product(t.Shape)*v.Type.Shape[0])
		default:
			t = column.ListOf(index)
		}
		hashes[i] = fingerprints(v)
	}
	field := expr.FirstField(hashes)
	return expr.Combine(t, hashes, func(r *expr.Run, columns []column.Column, dst mem.Buffer) (column.Column, error) {
		if t == index {
			return o.crossValues(r.Account, columns, dst), nil
		}
		return o.crossLists(r.Account, t, field, columns, dst)
	}), nil
}

// fingerprints returns 64 bits for each item. An integer stands for itself.
func fingerprints(v *expr.Value) *expr.Value {
	if !kernel.IsText(v.Kind()) {
		return v.Widen()
	}
	return toIndices(v, func(items *column.Column, out []int64) {
		for i := range out {
			out[i] = int64(farm.Fingerprint64(items.BytesAt(i)))
		}
	})
}

// joinFingerprints is TensorFlow's FingerprintCat64.
func joinFingerprints(first, second uint64) uint64 {
	const multiplier = 0xc6a4a7935bd1e995
	fold := func(x uint64) uint64 { return x ^ x>>47 }
	return fold(fold((first^multiplier^fold(second*multiplier)*multiplier)*multiplier) * multiplier)
}

func (o *crossHashed) crossValues(a *mem.Account, columns []column.Column, dst mem.Buffer) column.Column {
	out := kernel.Allocate(a, column.Scalar(column.Int64), columns[0].Len, dst)
	hashes, key := mem.View[uint64](out.Data), cmp.Or(o.Key, defaultHashKey)
	for row := range hashes {
		hashes[row] = key
	}
	for i := range columns {
		out.Valid = kernel.BothValid(a, out.Valid, columns[i].Valid)
		for row, next := range mem.View[uint64](columns[i].Data) {
			hashes[row] = joinFingerprints(hashes[row], next)
		}
	}
	for row := range hashes {
		hashes[row] %= uint64(o.Buckets)
	}
	return out
}

// itemsAt returns the column that has a row's items, and their range in it.
func itemsAt(c *column.Column, row int) (items *column.Column, from, to int) {
	if c.Type.Elem == nil {
		return c, row, row + 1
	}
	from, to = c.Span(row, row+1)
	return &c.Children[0], from, to
}

// crossRows returns the result's rows without their items.
func crossRows(a *mem.Account, t *column.Type, field string, columns []column.Column) (column.Column, error) {
	out, rows := column.Column{Type: t, Len: columns[0].Len}, kernel.ShapeList{Type: t}
	for i := range columns {
		out.Valid = kernel.BothValid(a, out.Valid, columns[i].Valid)
	}
	for row := 0; row < out.Len && t.Kind == column.List; row++ {
		count := 1
		for i := range columns {
			_, from, to := itemsAt(&columns[i], row)
			count = min(count*min(to-from, math.MaxInt32), math.MaxInt32)
		}
		if out.IsNull(row) {
			count = 0
		} else if count == math.MaxInt32 {
			out.Release()
			return column.Column{}, &column.RowError{Row: row, Field: field, Reason: "has 2^31 crosses or more; shorten the lists with [:n] first"}
		}
		rows.Add([]int{count})
	}
	rows.Describe(a, &out)
	return out, nil
}

func (o *crossHashed) crossLists(a *mem.Account, t *column.Type, field string, columns []column.Column, dst mem.Buffer) (column.Column, error) {
	out, err := crossRows(a, t, field, columns)
	if err != nil {
		return column.Column{}, err
	}
	_, total := out.Span(0, out.Len)
	if err := kernel.ClaimItems(a, t.Elem, total, dst); err != nil {
		out.Release()
		return column.Column{}, err
	}
	crosses := kernel.Allocate(a, t.Elem, total, dst)
	crosses.Valid = a.Alloc(total)
	for row := range out.Len {
		if from, to := out.Span(row, row+1); from < to {
			o.crossRow(columns, row, mem.View[uint64](crosses.Data)[from:to], crosses.Valid.Bytes[from:to])
		}
	}
	kernel.DropFullValidity(&crosses)
	out.Children = []column.Column{crosses}
	return out, nil
}

// crossRow multiplies the hashes so far by one operand at a time. It works backwards, so that it can do so in place.
func (o *crossHashed) crossRow(columns []column.Column, row int, hashes []uint64, valid []byte) {
	hashes[0], valid[0] = cmp.Or(o.Key, defaultHashKey), 1
	done := 1
	for i := range columns {
		items, from, to := itemsAt(&columns[i], row)
		words := mem.View[uint64](items.Data)[from:to]
		for at := done - 1; at >= 0; at-- {
			prefix, present := hashes[at], valid[at]
			for j, word := range words {
				place := at*len(words) + j
				if hashes[place], valid[place] = joinFingerprints(prefix, word), present; items.IsNull(from + j) {
					valid[place] = 0
				}
			}
		}
		done *= len(words)
	}
	for i := range hashes {
		hashes[i] %= uint64(o.Buckets)
	}
}
