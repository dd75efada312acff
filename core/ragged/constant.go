// Package ragged turns values of unequal length into tensors of one shape, by padding them or by
// packing them into rows. It knows nothing of streams or positions.
package ragged

import (
	"bytes"
	"encoding/json"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
)

// compile compiles an expression, given as a format of its JSON, for rows of type t.
func compile(t *column.Type, format string, args ...any) (*expr.Program, error) {
	var tree expr.Tree
	if err := json.Unmarshal(fmt.Appendf(nil, format, args...), &tree); err != nil {
		return nil, err
	}
	return expr.Compile(&tree, t)
}

// constant returns the bytes of a plan's literal as one number or text of type t.
func constant(literal json.RawMessage, t *column.Type) ([]byte, error) {
	program, err := compile(t, `{"op":"literal","value":%s,"dtype":%q}`, literal, t)
	if err != nil || program.Type() != t {
		return nil, fmt.Errorf("%.60s does not fit %s", literal, t)
	}
	value, err := program.Run(&mem.Account{}, &column.Column{Type: t, Len: 1}, nil, nil)
	defer value.Release()
	return bytes.Clone(value.Data.Bytes), err
}

// fill repeats a value all through dst.
func fill[T any](dst, value []T) {
	for done := copy(dst, value); done < len(dst); {
		done += copy(dst[done:], dst[:done])
	}
}
