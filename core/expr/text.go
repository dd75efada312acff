package expr

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr/vector"
)

func compareText(op vector.Opcode, x, y *value) (*value, error) {
	if !isText(x.kind()) || !isText(y.kind()) {
		return nil, fmt.Errorf("%s cannot be compared with %s; text compares only with text", x, y)
	}
	frame, err := commonFrame([]*value{x, y})
	if err != nil {
		return nil, err
	}
	// The answer where x is less than, equal to and greater than y.
	answers := map[vector.Opcode][3]byte{vector.Eq: {0, 1, 0}, vector.Ne: {1, 0, 1}, vector.Lt: {1, 0, 0}, vector.Le: {1, 1, 0}}[op]
	if x.weak != nil {
		x, y, answers[0], answers[2] = y, x, answers[2], answers[0]
	}
	args, word := []*value{x, y}, []byte(nil)
	if y.weak != nil && y.typ.Elem == nil {
		args, word = args[:1], []byte(y.weak.text)
	}
	return itemwise(frame, args, func(a *mem.Account, operands []column.Column, n int, dst mem.Buffer) (column.Column, error) {
		out := allocate(a, column.Scalar(column.Bool), n, dst)
		for i := range n {
			other := word
			if len(operands) == 2 {
				other = operands[1].BytesAt(i)
			}
			out.Data.Bytes[i] = answers[1+bytes.Compare(operands[0].BytesAt(i), other)]
		}
		for i := range operands {
			out.Valid = bothValid(a, out.Valid, operands[i].Valid)
		}
		return out, nil
	}), nil
}

// recode converts between string and bytes, without a copy.
func (v *value) recode(to *column.Type) *value {
	return itemwise(withItem(v.typ, to), []*value{v},
		func(_ *mem.Account, operands []column.Column, n int, _ mem.Buffer) (column.Column, error) {
			c := &operands[0]
			for i := 0; i < n && to.Kind == column.String; i++ {
				if !c.IsNull(i) && !utf8.Valid(c.BytesAt(i)) {
					return column.Column{}, rowError(i, "is not UTF-8, so it cannot be cast to string")
				}
			}
			out := c.Retain()
			out.Type = to
			return out, nil
		})
}

// parse reads text as decimal numbers of kind k.
func (v *value) parse(k column.Kind) *value {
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
	return itemwise(withItem(v.typ, wide), []*value{v},
		func(a *mem.Account, operands []column.Column, n int, dst mem.Buffer) (column.Column, error) {
			c, out := &operands[0], allocate(a, wide, n, dst)
			out.Valid = c.Valid.Retain()
			numbers := mem.View[uint64](out.Data)
			for i := range numbers {
				var err error
				if numbers[i], err = read(string(bytes.TrimSpace(c.BytesAt(i)))); err != nil && !c.IsNull(i) {
					out.Release()
					return column.Column{}, rowError(i, "has the text %.40q, which cannot be read as %s", c.BytesAt(i), k)
				}
			}
			return out, nil
		}).cast(k)
}
