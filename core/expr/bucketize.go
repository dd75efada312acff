package expr

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr/vector"
)

func (l *literal) exact() *big.Float {
	if l.integer != nil {
		return new(big.Float).SetInt(l.integer)
	}
	return big.NewFloat(l.float)
}

func checkBucketize(n *node) error {
	if n.Boundaries.kind != column.List {
		return errors.New("the boundaries must be a list of numbers")
	}
	for i, b := range n.Boundaries.items {
		if !b.kind.Numeric() || math.IsNaN(b.float) {
			return fmt.Errorf("the boundary %s is not a number", &b)
		}
		if i > 0 && b.exact().Cmp(n.Boundaries.items[i-1].exact()) < 0 {
			return fmt.Errorf("the boundaries must ascend, and %s follows %s", &b, &n.Boundaries.items[i-1])
		}
	}
	return nil
}

// fewBoundaries is the most for which comparing vectors with every one beats a binary search.
const fewBoundaries = 32

func buildBucketize(n *node, args []*value) (*value, error) {
	k, err := needNumbers(args)
	if err != nil {
		return nil, err
	}
	v := args[0].widen()
	if k.Float() {
		v = args[0].cast(max(k, column.Float32))
	}
	var boundaries []uint64
	for _, b := range n.Boundaries.items {
		if k.Float() {
			// It is rounded to the column's type, as the literal in x >= boundary would be.
			boundaries = append(boundaries, constantOf(column.Float64, math.Float64bits(b.float)).cast(k).cast(v.kind()).bits)
		} else if bits, reachable := b.ceiling(v.kind()); reachable {
			boundaries = append(boundaries, bits)
		}
	}
	switch {
	case 0 < len(boundaries) && len(boundaries) <= fewBoundaries:
		// Counting down from the top leaves NaN, which is less than nothing, in the last bucket.
		bucket := constantOf(column.Uint8, uint64(len(boundaries)))
		for _, bits := range boundaries {
			bucket = apply(vector.Sub, column.Uint8, bucket, apply(vector.Lt, column.Uint8, v, constantOf(v.kind(), bits)))
		}
		return bucket.cast(column.Int64), nil
	case v.kind() == column.Uint64:
		return search(v, boundaries, func(bits uint64) uint64 { return bits }), nil
	case v.kind() == column.Int64:
		return search(v, boundaries, func(bits uint64) int64 { return int64(bits) }), nil
	case v.kind() == column.Float32:
		return search(v, boundaries, func(bits uint64) float32 { return math.Float32frombits(uint32(bits)) }), nil
	}
	return search(v, boundaries, math.Float64frombits), nil
}

// ceiling returns the least integer of the 64-bit kind k that is at least l, if there is one.
func (l *literal) ceiling(k column.Kind) (uint64, bool) {
	whole := literal{integer: l.integer}
	if l.integer == nil {
		whole.integer, _ = big.NewFloat(math.Ceil(min(max(l.float, -0x1p65), 0x1p65))).Int(nil)
	}
	if low, _ := integerRange(k); whole.integer.Cmp(low) < 0 {
		whole.integer = low
	}
	bits, err := whole.bits(k)
	return bits, err == nil
}

func search[T cmp.Ordered](v *value, encoded []uint64, decode func(uint64) T) *value {
	boundaries := make([]T, len(encoded))
	for i, bits := range encoded {
		boundaries[i] = decode(bits)
	}
	return v.toIndices(func(items *column.Column, out []int64) {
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
