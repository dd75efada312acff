package features

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func init() {
	expr.Register(expr.Definition{Name: "mask_tokens", Operands: 1, Op: &maskTokens{Chosen: 0.15, Masked: 0.8, Random: 0.1}})
}

// maskTokens gives the inputs and labels of masked language modelling. It chooses among 64 tokens at a time, and
// then draws the fate of each that is chosen.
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

var noLabels = [64]int64(slices.Repeat([]int64{noLabel}, 64))

// Indivisible implements expr.Indivisible.
func (*maskTokens) Indivisible() {}

// MakesLabels implements expr.Labeller.
func (*maskTokens) MakesLabels() {}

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
			if from == to {
				continue
			}
			if largest := slices.Max(inputs[from:to]); largest >= int64(o.VocabSize) && !rows.IsNull(row) {
				out.Release()
				return column.Column{}, kernel.RowErrorf(row, "holds the id %d, but vocab_size is %d. Use the tokenizer that made the ids",
					largest, o.VocabSize)
			}
			o.mask(o.Generator(r, row), inputs[from:to], labels[from:to])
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

// mask changes one row's tokens and writes its labels. A negative id can only be padding, and is spared as the
// special ones are.
func (o *maskTokens) mask(g expr.Generator, tokens, labels []int64) {
	for len(tokens) > 0 {
		n := copy(labels, noLabels[:])
		for chosen := o.choose(&g) & (math.MaxUint64 >> (len(noLabels) - n)); chosen != 0; chosen &= chosen - 1 {
			i := bits.TrailingZeros64(chosen)
			if tokens[i] < 0 || o.spares(tokens[i]) {
				continue
			}
			labels[i] = tokens[i]
			if fate := g.Uniform(0, 1); fate < o.Masked {
				tokens[i] = o.MaskID
			} else if fate < o.Masked+o.Random {
				tokens[i] = int64(g.Below(o.VocabSize))
			}
		}
		tokens, labels = tokens[n:], labels[n:]
	}
}

// spares looks at the ends first, since special ids tend to lie together and most tokens then need no search.
func (o *maskTokens) spares(token int64) bool {
	if token < o.spared[0] || token > o.spared[len(o.spared)-1] {
		return false
	}
	_, found := slices.BinarySearch(o.spared, token)
	return found
}

// choose returns 64 bits that are each set with the probability Chosen. From that number's last binary digit to its
// first, a 1 sets half of the clear bits and a 0 clears half of the set ones, which halves the probability so far
// and adds the digit's half.
func (o *maskTokens) choose(g *expr.Generator) (chosen uint64) {
	const digits = 20
	fraction := uint64(math.Round(o.Chosen * (1 << digits)))
	if fraction == 1<<digits {
		return math.MaxUint64
	}
	for range digits {
		half, digit := g.Next(), -(fraction & 1)
		chosen, fraction = chosen&half|digit&(chosen|half), fraction>>1
	}
	return chosen
}
