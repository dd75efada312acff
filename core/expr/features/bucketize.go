package features

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/numbers"
	"headrace/core/expr/vector"
)

func init() { expr.Register(expr.Definition{Name: "bucketize", Operands: 1, Op: &bucketize{}}) }

func exact(l *expr.Literal) *big.Float {
	if l.Integer != nil {
		return new(big.Float).SetInt(l.Integer)
	}
	return big.NewFloat(l.Float)
}

type bucketize struct {
	Boundaries expr.Literal `json:"boundaries" expr:"required"`
}

func (o *bucketize) Check(*expr.Node) error {
	if o.Boundaries.Kind != column.List {
		return errors.New("the boundaries must be a list of numbers")
	}
	for i, b := range o.Boundaries.Items {
		if !b.Kind.Numeric() || math.IsNaN(b.Float) {
			return fmt.Errorf("the boundary %s is not a number", &b)
		}
		if i > 0 && exact(&b).Cmp(exact(&o.Boundaries.Items[i-1])) < 0 {
			return fmt.Errorf("the boundaries must ascend, and %s follows %s", &b, &o.Boundaries.Items[i-1])
		}
	}
	return nil
}

// fewBoundaries is the most for which comparing vectors with every one beats a binary search.
const fewBoundaries = 32

func (o *bucketize) Compile(c *expr.Call) (*expr.Value, error) {
	k, err := numbers.CommonKind(c.Operands)
	if err != nil {
		return nil, err
	}
	v := c.Operands[0].Widen()
	if k.Float() {
		v = c.Operands[0].Cast(max(k, column.Float32))
	}
	var boundaries []uint64
	for _, b := range o.Boundaries.Items {
		if k.Float() {
			// It is rounded to the column's type, as the literal in x >= boundary would be.
			boundaries = append(boundaries, expr.Constant(column.Float64, math.Float64bits(b.Float)).Cast(k).Cast(v.Kind()).Bits)
		} else if bits, reachable := ceiling(&b, v.Kind()); reachable {
			boundaries = append(boundaries, bits)
		}
	}
	switch {
	case 0 < len(boundaries) && len(boundaries) <= fewBoundaries:
		// Counting down from the top leaves NaN, which is less than nothing, in the last bucket.
		bucket := expr.Constant(column.Uint8, uint64(len(boundaries)))
		for _, bits := range boundaries {
			bucket = expr.Apply(vector.Sub, column.Uint8, bucket, expr.Apply(vector.Lt, column.Uint8, v, expr.Constant(v.Kind(), bits)))
		}
		return bucket.Cast(column.Int64), nil
	case v.Kind() == column.Uint64:
		return search(v, boundaries, func(bits uint64) uint64 { return bits }), nil
	case v.Kind() == column.Int64:
		return search(v, boundaries, func(bits uint64) int64 { return int64(bits) }), nil
	case v.Kind() == column.Float32:
		return search(v, boundaries, func(bits uint64) float32 { return math.Float32frombits(uint32(bits)) }), nil
	}
	return search(v, boundaries, math.Float64frombits), nil
}

// ceiling returns the least integer of the 64-bit kind k that is at least l, if there is one.
func ceiling(l *expr.Literal, k column.Kind) (uint64, bool) {
	whole := expr.Literal{Integer: l.Integer}
	if l.Integer == nil {
		whole.Integer, _ = big.NewFloat(math.Ceil(min(max(l.Float, -0x1p65), 0x1p65))).Int(nil)
	}
	if low, _ := expr.IntegerRange(k); whole.Integer.Cmp(low) < 0 {
		whole.Integer = low
	}
	bits, err := whole.Bits(k)
	return bits, err == nil
}

func search[T cmp.Ordered](v *expr.Value, encoded []uint64, decode func(uint64) T) *expr.Value {
	boundaries := make([]T, len(encoded))
	for i, bits := range encoded {
		boundaries[i] = decode(bits)
	}
	return toIndices(v, func(items *column.Column, out []int64) {
		values := mem.View[T](items.Data)[:len(out)]
		clear(out)
		// One level of a binary search at a time, for all values: no step waits for the one before,
		// and none has a branch to mispredict.
		for open := len(boundaries) + 1; open > 1; open -= open / 2 {
			half := int64(open / 2)
			for i, x := range values {
				var below int64
				if x < boundaries[out[i]+half-1] {
					below = 1
				}
				out[i] += half & (below - 1)
			}
		}
	})
}
