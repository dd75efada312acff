package files

import (
	"headrace/arrowio/column"
	"headrace/arrowio/formats/jsonl"
	"headrace/arrowio/mem"
	"headrace/core/expr"
)

func init() {
	// A column of JSON values is the one kind of operand whose text is just what this wants.
	expr.Register(expr.Definition{Name: "parse_json", Operands: 1, Op: &parseJSON{MaxDepth: jsonl.Defaults().MaxDepth}, Reads: expr.Nullness})
}

type parseJSON struct {
	Dtypes   declaredType `json:"dtypes" expr:"required"`
	MaxDepth int          `json:"max_depth"`

	documents *jsonl.Documents
}

type declaredType struct{ column.Declared }

// Identity implements expr.Identifier.
func (d declaredType) Identity() string { return d.Type.Notation() }

func (o *parseJSON) Check(*expr.Node) (err error) {
	o.documents, err = jsonl.NewDocuments(o.Dtypes.Type, o.MaxDepth)
	return err
}

func (o *parseJSON) Compile(c *expr.Call) (*expr.Value, error) {
	v := c.Operands[0]
	return v.Derive(o.documents.Type, func(r *expr.Run, texts *column.Column, _ mem.Buffer) (column.Column, error) {
		return o.documents.Parse(r.Account, texts)
	}), needOneText(v)
}
