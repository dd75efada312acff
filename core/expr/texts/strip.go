package texts

import (
	"bytes"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
)

func init() { expr.Register(expr.Definition{Name: "strip", Operands: 1, Op: &strip{}}) }

type strip struct {
	Characters *string `json:"characters"`
}

func (o *strip) Compile(c *expr.Call) (*expr.Value, error) {
	return toStrings(c.Operands[0], func(a *mem.Account, texts *column.Column) column.Column {
		out := newBuilder(a, texts.Len, sizeOf(texts))
		for i := range texts.Len {
			if o.Characters == nil {
				out.add(bytes.TrimFunc(texts.BytesAt(i), isSpace))
			} else {
				out.add(bytes.Trim(texts.BytesAt(i), *o.Characters))
			}
		}
		return out.finish()
	})
}
