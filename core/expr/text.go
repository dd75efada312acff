package expr

import (
	"bytes"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

func compareText(op opcode, x, y *value) (*value, error) {
	if !isText(x.kind()) || !isText(y.kind()) {
		return nil, fmt.Errorf("%s cannot be compared with %s; text compares only with text", x, y)
	}
	frame, err := commonFrame([]*value{x, y})
	if err != nil {
		return nil, err
	}
	// The answer where x is less than, equal to and greater than y.
	answers := map[opcode][3]byte{opEq: {0, 1, 0}, opNe: {1, 0, 1}, opLt: {1, 0, 0}, opLe: {1, 1, 0}}[op]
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
