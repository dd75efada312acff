package numbers

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func init() { expr.Register(expr.Definition{Name: "cast", Operands: 1, Op: &cast{}}) }

type cast struct {
	DType string `json:"dtype" expr:"required"`
}

func (o *cast) Check(*expr.Node) error {
	_, err := column.ParseScalar(o.DType)
	return err
}

func (o *cast) Compile(c *expr.Call) (*expr.Value, error) {
	v := c.Operands[0]
	to, err := column.ParseScalar(o.DType)
	switch from := v.Item(); {
	case err != nil:
		return nil, err
	case to.Kind.Numeric() && from.Kind.Numeric():
		return v.Cast(to.Kind), nil
	case to.Kind.Numeric() && kernel.IsTime(from.Kind):
		return countAs(v, to.Kind)
	case from == to:
		return v, nil
	case kernel.IsTime(from.Kind) && from.Kind == to.Kind:
		return castTime(v, to)
	case from.Kind.IsDecimal() && to.Kind.Float():
		return decimalsAsFloats(v).Cast(to.Kind), nil
	case kernel.IsText(from.Kind) && kernel.IsText(to.Kind):
		return recode(v, to), nil
	case kernel.IsText(from.Kind) && to.Kind.Numeric() && to.Kind != column.Bool:
		return parse(v, to.Kind), nil
	}
	return nil, fmt.Errorf("%s cannot be cast to %s; convert it in a function given to map", v, to)
}

func decimalsAsFloats(v *expr.Value) *expr.Value {
	t := kernel.WithItem(v.Type, column.Scalar(column.Float64))
	return expr.Itemwise(t, []*expr.Value{v}, func(a *mem.Account, operands []column.Column, _ int, _ mem.Buffer) (column.Column, error) {
		return column.DecimalsAsFloats(a, &operands[0]), nil
	})
}

// recode converts between string and bytes, without a copy.
func recode(v *expr.Value, to *column.Type) *expr.Value {
	return expr.Itemwise(kernel.WithItem(v.Type, to), []*expr.Value{v},
		func(_ *mem.Account, operands []column.Column, n int, _ mem.Buffer) (column.Column, error) {
			c := &operands[0]
			for i := 0; i < n && to.Kind == column.String; i++ {
				if !c.IsNull(i) && !utf8.Valid(c.BytesAt(i)) {
					return column.Column{}, kernel.RowErrorf(i, "is not UTF-8, so it cannot be cast to string")
				}
			}
			out := c.Retain()
			out.Type = to
			return out, nil
		})
}

// parse reads text as decimal numbers of kind k.
func parse(v *expr.Value, k column.Kind) *expr.Value {
	wide := column.Scalar(column.Float64)
	read := func(text string) (uint64, error) {
		f, err := strconv.ParseFloat(text, 64)
		return math.Float64bits(f), err
	}
	if k.Unsigned() {
		wide, read = column.Scalar(column.Uint64), func(text string) (uint64, error) { return strconv.ParseUint(text, 10, 8*k.Width()) }
	} else if k.Signed() {
		wide, read = column.Scalar(column.Int64), func(text string) (uint64, error) {
			i, err := strconv.ParseInt(text, 10, 8*k.Width())
			return uint64(i), err
		}
	}
	return expr.Itemwise(kernel.WithItem(v.Type, wide), []*expr.Value{v},
		func(a *mem.Account, operands []column.Column, n int, dst mem.Buffer) (column.Column, error) {
			c, out := &operands[0], kernel.Allocate(a, wide, n, dst)
			out.Valid = c.Valid.Retain()
			numbers := mem.View[uint64](out.Data)
			for i := range numbers {
				var err error
				if numbers[i], err = read(string(bytes.TrimSpace(c.BytesAt(i)))); err != nil && !c.IsNull(i) {
					out.Release()
					return column.Column{}, kernel.RowErrorf(i, "has the text %.40q, which cannot be read as %s", c.BytesAt(i), k)
				}
			}
			return out, nil
		}).Cast(k)
}
