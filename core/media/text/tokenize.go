// Package text defines the expressions that turn text into tokens.
package text

import (
	"errors"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/media/text/tokenizer"
)

func init() {
	expr.Register(
		expr.Definition{Name: "tokenize", Operands: expr.AnyNumber, Op: &tokenize{AddSpecialTokens: true}},
		expr.Definition{Name: "token_type_ids", Operands: expr.AnyNumber, Op: &tokenize{AddSpecialTokens: true, typeIDs: true}},
	)
}

// tokenize encodes each text, or each pair of texts from two operands.
type tokenize struct {
	Tokenizer        loadedTokenizer `json:"tokenizer" expr:"required"`
	AddSpecialTokens bool            `json:"add_special_tokens"`
	MaxLength        *int            `json:"max_length"`

	typeIDs bool
	layout  *tokenizer.Layout
}

// A loadedTokenizer is a source until Check, and then the tokenizer.
type loadedTokenizer struct {
	tokenizer.Source
	*tokenizer.Tokenizer
}

// Identity implements expr.Identifier. It is of the contents, so a file may move but not change.
func (t loadedTokenizer) Identity() string {
	if t.Tokenizer == nil {
		return ""
	}
	return "#" + t.Digest()
}

func (o *tokenize) Check(n *expr.Node) error {
	if len(n.Operands) != 1 && len(n.Operands) != 2 {
		return fmt.Errorf(`it takes one text or a pair in "args", and has %d`, len(n.Operands))
	}
	t, err := o.Tokenizer.Load()
	if err != nil {
		return err
	}
	o.Tokenizer = loadedTokenizer{Tokenizer: t}
	o.layout, err = t.Layout(tokenizer.Options{
		Pair: len(n.Operands) == 2, AddSpecialTokens: o.AddSpecialTokens, MaxLength: o.MaxLength, TypeIDs: o.typeIDs,
	})
	return err
}

// Open implements expr.ModelUser.
func (o *tokenize) Open(a *mem.Account, threads int) (done func()) {
	return o.Tokenizer.Open(a, threads)
}

func (o *tokenize) Compile(c *expr.Call) (*expr.Value, error) {
	axes, err := commonAxes(c.Operands)
	if err != nil {
		return nil, err
	}
	// Broadcasting stops at the texts, so the lists of ids take their place in the type only afterwards.
	t := kernel.WithItem(axes, idsType)
	return expr.Itemwise(axes, c.Operands, o.encodeItems).Derive(t, func(_ *expr.Run, ids *column.Column, _ mem.Buffer) (column.Column, error) {
		out := ids.Retain()
		for level, levelType := &out, t; level.Type != idsType || levelType != idsType; levelType = levelType.Elem {
			level.Type, level = levelType, &level.Children[0]
		}
		return out, nil
	}), nil
}

// commonAxes returns the type of the operand that has lists or tensors. One text may be paired with each of many.
func commonAxes(operands []*expr.Value) (*column.Type, error) {
	text := column.Scalar(column.String)
	axes := text
	for _, v := range operands {
		own := kernel.WithItem(v.Type, text)
		switch {
		case v.Type.Kind == column.Struct:
			return nil, fmt.Errorf("it takes one column, not %s; a second text goes in pair=", v)
		case !kernel.IsText(v.Kind()):
			return nil, fmt.Errorf("it takes strings, bytes or lists of them, not %s", v)
		case axes == text:
			axes = own
		case own != text && own != axes:
			return nil, errors.New("the two texts of a pair must lie in lists of the same kind, unless one is a single text; " +
				"these are " + operands[0].String() + " and " + v.String())
		}
	}
	return axes, nil
}
