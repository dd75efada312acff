package features

import (
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func init() {
	expr.Register(expr.Definition{Name: "mask_tokens", Operands: 1, Op: &maskTokens{Chosen: 0.15, Masked: 0.8, Random: 0.1}})
}

// maskTokens gives the inputs and labels of masked language modelling. Each token takes one draw, and a chosen
// one takes one more, or two if it becomes a random token.
type maskTokens struct {
	MaskID    int64   `json:"mask_token_id" expr:"required"`
	VocabSize int     `json:"vocab_size" expr:"required"`
	Special   []int64 `json:"special_ids" expr:"required"`
	Chosen    float64 `json:"mlm_probability"`
	Masked    float64 `json:"mask_replace_prob"`   // Of the chosen tokens.
	Random    float64 `json:"random_replace_prob"` // Likewise. The rest stay as they are.
	expr.Draws

	spared []int64 // Special and MaskID, in order.
}

// noLabel is the label that PyTorch's losses ignore.
const noLabel = -100

// Indivisible implements expr.Indivisible.
func (*maskTokens) Indivisible() {}

func (o *maskTokens) Check(*expr.Node) error {
	switch {
	case o.MaskID < 0 || o.MaskID >= int64(o.VocabSize):
		return fmt.Errorf("mask_token_id is %d, which is not among the %d ids of vocab_size", o.MaskID, o.VocabSize)
	case o.Chosen < 0 || o.Chosen > 1:
		return fmt.Errorf("mlm_probability is %v; it must be from 0 to 1", o.Chosen)
	case o.Masked < 0 || o.Random < 0 || o.Masked+o.Random > 1+1e-9:
		return fmt.Errorf("mask_replace_prob is %v and random_replace_prob is %v; they must be 0 or more, and add up to at most 1",
			o.Masked, o.Random)
	}
	o.spared = slices.Sorted(slices.Values(append(slices.Clip(o.Special), o.MaskID)))
	return nil
}

func (o *maskTokens) Compile(c *expr.Call) (*expr.Value, error) {
	v := c.Operands[0]
	switch {
	case kernel.IsText(v.Kind()):
		return nil, fmt.Errorf("%s is text; call tokenize() first", v)
	case v.Type.Elem == nil || !v.Type.Elem.Kind.Integer():
		return nil, fmt.Errorf("%s is not a list or tensor of integers", v)
	}
	wide := v.Cast(column.Int64)
	t := column.StructOf([]column.Field{{Name: "input_ids", Type: wide.Type}, {Name: "labels", Type: wide.Type}}, false)
	return wide.Derive(t, func(r *expr.Run, rows *column.Column, _ mem.Buffer) (column.Column, error) {
		tokens := rows.Values()
		defer tokens.Release()
		if err := kernel.ClaimItems(r.Account, tokens.Type, 2*tokens.Len, mem.Buffer{}); err != nil {
			return column.Column{}, err
		}
		out := column.Column{Type: t, Len: rows.Len, Children: []column.Column{alike(r.Account, rows, &tokens), alike(r.Account, rows, &tokens)}}
		inputs, labels := mem.View[int64](out.Children[0].Children[0].Data), mem.View[int64](out.Children[1].Children[0].Data)
		copy(inputs, mem.View[int64](tokens.Data))
		for item, valid := range tokens.Valid.Bytes {
			if valid == 0 {
				inputs[item] = noLabel // So that whatever lay beneath the null is spared.
			}
		}
		for row := range rows.Len {
			from, to := out.Children[0].Span(row, row+1)
			if stray := o.mask(o.Generator(r, row), inputs[from:to], labels[from:to]); stray >= 0 && !rows.IsNull(row) {
				out.Release()
				return column.Column{}, kernel.RowErrorf(row, "holds the id %d, but vocab_size is %d. Use the tokenizer that made the ids",
					stray, o.VocabSize)
			}
		}
		return out, nil
	}), nil
}

// alike returns rows with the same shapes and nulls, whose items are yet to be written.
func alike(a *mem.Account, rows, items *column.Column) column.Column {
	fresh := column.Make(a, items.Type, items.Len)
	fresh.Valid = items.Valid.Retain()
	return column.Column{Type: rows.Type, Len: rows.Len, Valid: rows.Valid.Retain(), Offsets: kernel.OffsetsFromZero(a, rows),
		Dims: rows.Dims.Retain(), Children: []column.Column{fresh}}
}

// mask changes one row's tokens and writes its labels. It returns an id that is beyond the vocabulary, or -1.
// A negative id can only be padding, and is spared as the special ones are.
func (o *maskTokens) mask(g expr.Generator, tokens, labels []int64) (stray int64) {
	stray = -1
	threshold, vocabSize := uint64(o.Chosen*(1<<53)), int64(o.VocabSize)
	for i, token := range tokens {
		labels[i] = noLabel
		if g.Next()>>11 >= threshold && token < vocabSize {
			continue
		}
		if _, special := slices.BinarySearch(o.spared, token); special || token < 0 {
			continue
		} else if token >= vocabSize {
			stray = token
		}
		labels[i] = token
		if fate := g.Uniform(0, 1); fate < o.Masked {
			tokens[i] = o.MaskID
		} else if fate < o.Masked+o.Random {
			tokens[i] = int64(g.Below(o.VocabSize))
		}
	}
	return stray
}
