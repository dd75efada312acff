package write

import (
	"fmt"
	"slices"
	"strings"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/npy"
	"headrace/arrowio/writers"
	"headrace/core"
)

// Tokens writes each example as one document, in Megatron-LM's .bin and .idx.
type Tokens struct {
	Files
	Column *string `json:"column"`
	DType  *string `json:"dtype"`

	token *column.Type // nil for the column's own.
}

// Describe implements core.Op.
func (t *Tokens) Describe(n *core.Node) (err error) {
	if t.DType != nil {
		if t.token, err = column.ParseScalar(*t.DType); err != nil || !t.token.Kind.Integer() {
			return fmt.Errorf(`dtype is %q; it must be an integer, such as "uint16" or "int32"`, *t.DType)
		}
	}
	return t.describe(n, func(name string) bool { return npy.WantedTokens(name) || strings.HasSuffix(name, ".idx") }, ".bin", ".idx")
}

// Open implements core.Op.
func (t *Tokens) Open(s *core.Scope, at *core.Position) (core.Stream, error) { return t.open(s, at, t) }

func (t *Tokens) format(s *core.Scope, example *column.Type) (writers.Format, error) {
	switch field := t.fieldOf(example); {
	case field >= 0:
		example = example.Fields[field].Type
	case t.Column != nil:
		return nil, fmt.Errorf("there is no column %q; the elements are %s", *t.Column, example)
	}
	return writers.NewTokens(s.Memory, example, t.token)
}

// fieldOf returns the field with the tokens, or -1. Unless it is named, it is the only one, or has a usual name.
func (t *Tokens) fieldOf(example *column.Type) int {
	switch {
	case t.Column != nil:
		return example.FieldIndex(*t.Column)
	case len(example.Fields) == 1:
		return 0
	case example.FieldIndex("input_ids") >= 0 && example.FieldIndex("tokens") >= 0:
		return -1
	}
	return slices.IndexFunc(example.Fields, func(f column.Field) bool { return f.Name == "input_ids" || f.Name == "tokens" })
}

func (t *Tokens) selected(examples *column.Column) *column.Column {
	if field := t.fieldOf(examples.Type); field >= 0 {
		return &examples.Children[field]
	}
	return examples
}
