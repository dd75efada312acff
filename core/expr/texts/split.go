package texts

import (
	"bytes"
	"errors"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func init() { expr.Register(expr.Definition{Name: "split", Operands: 1, Op: &split{}}) }

// split is Python's str.split.
type split struct {
	Separator *string `json:"separator"`

	separator []byte
}

func (o *split) Check(*expr.Node) error {
	if o.Separator == nil {
		return nil
	} else if *o.Separator == "" {
		return errors.New("the separator is empty; leave it out to split at white space")
	}
	o.separator = []byte(*o.Separator)
	return nil
}

func (o *split) Compile(c *expr.Call) (*expr.Value, error) {
	v := c.Operands[0]
	if err := needStrings(v); err != nil {
		return nil, err
	} else if v.Type.Elem != nil {
		return nil, fmt.Errorf("it takes one string, not %s; index it first", v)
	}
	t := column.ListOf(v.Type)
	return v.Derive(t, func(r *expr.Run, texts *column.Column, _ mem.Buffer) (column.Column, error) {
		offsets, bounds := mem.Make[int64](r.Account, texts.Len+1)
		bounds[0] = 0
		for row := range texts.Len {
			if bounds[row+1] = bounds[row]; !texts.IsNull(row) {
				bounds[row+1] += int64(o.count(texts.BytesAt(row)))
			}
		}
		total := int(bounds[texts.Len])
		if err := kernel.ClaimItems(r.Account, v.Type, total, mem.Buffer{}); err != nil {
			offsets.Release()
			return column.Column{}, err
		}
		parts := newBuilder(r.Account, total, sizeOf(texts))
		for row := range texts.Len {
			if !texts.IsNull(row) {
				o.addParts(parts, texts.BytesAt(row))
			}
		}
		return column.Column{Type: t, Len: texts.Len, Valid: texts.Valid.Retain(), Offsets: offsets, Children: []column.Column{parts.finish()}}, nil
	}), nil
}

func (o *split) count(text []byte) (n int) {
	if o.separator != nil {
		return bytes.Count(text, o.separator) + 1
	}
	for range bytes.FieldsFuncSeq(text, isSpace) {
		n++
	}
	return n
}

func (o *split) addParts(to *builder, text []byte) {
	if o.separator == nil {
		for word := range bytes.FieldsFuncSeq(text, isSpace) {
			to.add(word)
		}
		return
	}
	for more := true; more; {
		var part []byte
		part, text, more = bytes.Cut(text, o.separator)
		to.add(part)
	}
}
