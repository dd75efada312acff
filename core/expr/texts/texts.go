// Package texts defines the expressions that change, split and search strings. They work on characters, as Python's
// str does, and take no bytes.
package texts

import (
	"fmt"
	"unicode"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func needStrings(v *expr.Value) error {
	switch v.Kind() {
	case column.String:
		return nil
	case column.Bytes:
		return fmt.Errorf(`it takes strings, not %s; use cast("string") first`, v)
	}
	return fmt.Errorf(`it takes strings, not %s. To have a reader keep a column as text, give it "string" in dtypes=`, v)
}

// isSpace is Python's str.isspace, which adds ASCII's four separators to Unicode's spaces.
func isSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }

// A builder collects a known number of strings.
type builder struct {
	account *mem.Account
	out     column.Column
	bounds  []int64
	used    int
}

// newBuilder makes room for so many bytes. More can be added.
func newBuilder(a *mem.Account, n, bytes int) *builder {
	b := &builder{account: a, out: column.Column{Type: column.Scalar(column.String), Data: a.Alloc(bytes)}}
	b.out.Offsets, b.bounds = mem.Make[int64](a, n+1)
	b.bounds[0] = 0
	return b
}

// add returns the copy of text, which may be changed until the next call.
func (b *builder) add(text []byte) []byte {
	start := b.used
	if b.used += len(text); b.used > len(b.out.Data.Bytes) {
		b.out.Data = b.out.Data.Resize(b.account, b.used+b.used/4)
	}
	copy(b.out.Data.Bytes[start:], text)
	b.out.Len++
	b.bounds[b.out.Len] = int64(b.used)
	return b.out.Data.Bytes[start:b.used]
}

func (b *builder) finish() column.Column {
	b.out.Data = b.out.Data.Resize(b.account, b.used)
	return b.out
}

func sizeOf(texts *column.Column) int {
	from, to := texts.Span(0, texts.Len)
	return to - from
}

// toStrings returns the value in which f has replaced the column of v's items.
func toStrings(v *expr.Value, f func(a *mem.Account, texts *column.Column) column.Column) (*expr.Value, error) {
	if err := needStrings(v); err != nil {
		return nil, err
	}
	return expr.Itemwise(v.Type, []*expr.Value{v}, func(a *mem.Account, operands []column.Column, _ int, _ mem.Buffer) (column.Column, error) {
		out := f(a, &operands[0])
		out.Valid = kernel.BothValid(a, out.Valid, operands[0].Valid)
		return out, nil
	}), nil
}

// toVerdicts returns the value that says whether each of v's items passes a test.
func toVerdicts(v *expr.Value, test func(text []byte) bool) (*expr.Value, error) {
	if err := needStrings(v); err != nil {
		return nil, err
	}
	t := column.Scalar(column.Bool)
	return expr.Itemwise(kernel.WithItem(v.Type, t), []*expr.Value{v}, func(a *mem.Account, operands []column.Column, n int, dst mem.Buffer) (column.Column, error) {
		out := kernel.Allocate(a, t, n, dst)
		out.Valid = operands[0].Valid.Retain()
		verdicts := mem.View[bool](out.Data)
		for i := range verdicts {
			verdicts[i] = test(operands[0].BytesAt(i))
		}
		return out, nil
	}), nil
}
