package features

import (
	"errors"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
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
		places, err := indexWords(words, func(word *expr.Literal) (string, error) {
			if !kernel.IsText(word.Kind) {
				return "", fmt.Errorf("the vocabulary has %s, but %s is text", word, v)
			}
			return word.Text, nil
		})
		return o.toPlaces(v, func(items *column.Column, out []int64) {
			for i := range out {
				var known bool
				if out[i], known = places[string(items.BytesAt(i))]; !known {
					out[i] = unknown
				}
			}
		}), err
	}
	wide := v.Widen()
	places, err := indexWords(words, func(word *expr.Literal) (uint64, error) { return word.Bits(wide.Kind()) })
	return o.toPlaces(wide, func(items *column.Column, out []int64) {
		for i, word := range mem.View[uint64](items.Data) {
			var known bool
			if out[i], known = places[word]; !known {
				out[i] = unknown
			}
		}
	}), err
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

func indexWords[K comparable](words []expr.Literal, keyOf func(*expr.Literal) (K, error)) (map[K]int64, error) {
	places := make(map[K]int64, len(words))
	for i := range words {
		k, err := keyOf(&words[i])
		if err != nil {
			return nil, err
		}
		if first, seen := places[k]; seen {
			return nil, fmt.Errorf("the vocabulary has %s twice, at %d and %d; remove one", &words[i], first, i)
		}
		places[k] = int64(i)
	}
	return places, nil
}
