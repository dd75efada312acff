package features

import (
	"errors"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/textmap"
)

func init() { expr.Register(expr.Definition{Name: "lookup", Operands: 1, Op: &lookup{}}) }

type lookup struct {
	Vocabulary expr.Literal `json:"vocabulary" expr:"required"`
	Default    *int64       `json:"default"`
	Strict     bool         `json:"strict"`
}

func (o *lookup) Check(*expr.Node) error {
	if o.Vocabulary.Kind != column.List {
		return errors.New("the vocabulary must be a list of strings or of integers")
	} else if o.Strict && o.Default != nil {
		return errors.New("strict=True refuses a value that the vocabulary lacks, so it takes no default")
	}
	return nil
}

func (o *lookup) Compile(c *expr.Call) (*expr.Value, error) {
	v, words := c.Operands[0], o.Vocabulary.Items
	if err := needKeys(v); err != nil {
		return nil, err
	}
	unknown := int64(len(words))
	if o.Default != nil {
		unknown = *o.Default
	}
	if kernel.IsText(v.Kind()) {
		return o.lookUpTexts(v, unknown)
	}
	wide := v.Widen()
	places, err := indexIntegers(words, wide.Kind())
	return o.toPlaces(wide, func(items *column.Column, out []int64) {
		for i, word := range mem.View[uint64](items.Data) {
			var known bool
			if out[i], known = places[word]; !known {
				out[i] = unknown
			}
		}
	}), err
}

func (o *lookup) lookUpTexts(v *expr.Value, unknown int64) (*expr.Value, error) {
	words := o.Vocabulary.Items
	places := textmap.New(len(words)) // Each is one more than the index.
	for i := range words {
		if !kernel.IsText(words[i].Kind) {
			return nil, fmt.Errorf("the vocabulary has %s, but %s is text", &words[i], v)
		}
		entry := places.Add([]byte(words[i].Text))
		if entry.Value != 0 {
			return nil, errRepeated(words, entry.Value-1, i)
		}
		entry.Value = int64(i) + 1
	}
	return o.toPlaces(v, func(items *column.Column, out []int64) {
		places.FindAll(items.Data.Bytes, items.Bounds(), out)
		for i, entry := range out {
			if out[i] = places.Entries[entry].Value - 1; out[i] < 0 {
				out[i] = unknown
			}
		}
	}), nil
}

// toPlaces is toIndices which, if it is strict, blames the first item that f has not found.
func (o *lookup) toPlaces(v *expr.Value, f func(items *column.Column, out []int64)) *expr.Value {
	if !o.Strict {
		return toIndices(v, f)
	}
	return toCheckedIndices(v, func(items *column.Column, out []int64) error {
		f(items, out)
		for i, place := range out {
			if place == int64(len(o.Vocabulary.Items)) && !items.IsNull(i) {
				return kernel.RowErrorf(i, "has %s, which is not in the vocabulary. Add it, or leave strict=True out", spellItem(items, i))
			}
		}
		return nil
	})
}

// spellItem words some text, or an integer of 64 bits.
func spellItem(items *column.Column, i int) string {
	switch k := items.Type.Kind; {
	case kernel.IsText(k):
		return fmt.Sprintf("%.100q", items.BytesAt(i))
	case k.Signed():
		return fmt.Sprint(mem.View[int64](items.Data)[i])
	}
	return fmt.Sprint(mem.View[uint64](items.Data)[i])
}

func indexIntegers(words []expr.Literal, k column.Kind) (map[uint64]int64, error) {
	places := make(map[uint64]int64, len(words))
	for i := range words {
		bits, err := words[i].Bits(k)
		if err != nil {
			return nil, err
		}
		if first, seen := places[bits]; seen {
			return nil, errRepeated(words, first, i)
		}
		places[bits] = int64(i)
	}
	return places, nil
}

func errRepeated(words []expr.Literal, first int64, again int) error {
	return fmt.Errorf("the vocabulary has %s twice, at %d and %d; remove one", &words[again], first, again)
}
