package features

import (
	"fmt"
	"strconv"

	"github.com/dgryski/go-farm"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func init() { expr.Register(expr.Definition{Name: "hash_bucket", Operands: 1, Op: &hashBucket{}}) }

type hashBucket struct {
	N int `json:"n" expr:"required"`
}

func (o *hashBucket) Check(*expr.Node) error { return checkBuckets(o.N) }

func checkBuckets(n int) error {
	if n < 1 {
		return fmt.Errorf("there must be at least one bucket, not %d", n)
	}
	return nil
}

func (o *hashBucket) Compile(c *expr.Call) (*expr.Value, error) {
	v, buckets := c.Operands[0], uint64(o.N)
	if err := needKeys(v); err != nil {
		return nil, err
	}
	if !kernel.IsText(v.Kind()) {
		v = v.Widen()
	}
	return toIndices(v, func(items *column.Column, out []int64) {
		digits, words := make([]byte, 0, 20), mem.View[uint64](items.Data)
		for i := range out {
			var text []byte
			switch items.Type.Kind {
			case column.Int64:
				text = strconv.AppendInt(digits, int64(words[i]), 10)
			case column.Uint64:
				text = strconv.AppendUint(digits, words[i], 10)
			default:
				text = items.BytesAt(i)
			}
			out[i] = int64(farm.Fingerprint64(text) % buckets)
		}
	}), nil
}
