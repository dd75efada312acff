package expr

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/dgryski/go-farm"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// toIndices returns the int64 value that f computes from v's items. Nulls stay nulls.
func (v *value) toIndices(f func(items *column.Column, out []int64)) *value {
	t := column.Scalar(column.Int64)
	return itemwise(withItem(v.typ, t), []*value{v},
		func(a *mem.Account, operands []column.Column, n int, dst mem.Buffer) (column.Column, error) {
			out := allocate(a, t, n, dst)
			out.Valid = operands[0].Valid.Retain()
			f(&operands[0], mem.View[int64](out.Data))
			return out, nil
		})
}

// widen casts integers to 64 bits, and leaves the sign to uint64 alone.
func (v *value) widen() *value {
	if v.kind() == column.Uint64 {
		return v
	}
	return v.cast(column.Int64)
}

func checkHashBucket(n *node) error {
	if n.N < 1 {
		return fmt.Errorf("there must be at least one bucket, not %d", n.N)
	}
	return nil
}

func needKeys(v *value) error {
	if k := v.kind(); !isText(k) && !k.Integer() {
		return fmt.Errorf("it takes strings, bytes or integers, not %s; cast it first", v)
	}
	return nil
}

func buildHashBucket(n *node, args []*value) (*value, error) {
	v, buckets := args[0], uint64(n.N)
	if err := needKeys(v); err != nil {
		return nil, err
	}
	if !isText(v.kind()) {
		v = v.widen()
	}
	return v.toIndices(func(items *column.Column, out []int64) {
		digits, words := make([]byte, 0, 20), mem.View[uint64](items.Data)
		for i := range out {
			var text []byte
			switch items.Type.Kind {
			case column.Int64:
				text = strconv.AppendInt(digits, int64(words[i]), 10)
			case column.Uint64:
				text = strconv.AppendUint(digits, words[i], 10)
			default:
				text = items.BytesAt(i)
			}
			out[i] = int64(farm.Fingerprint64(text) % buckets)
		}
	}), nil
}

func checkLookup(n *node) error {
	if n.Vocabulary.kind != column.List {
		return errors.New("the vocabulary must be a list of strings or of integers")
	}
	return nil
}

func buildLookup(n *node, args []*value) (*value, error) {
	v, words := args[0], n.Vocabulary.items
	if err := needKeys(v); err != nil {
		return nil, err
	}
	unknown := int64(len(words))
	if n.Default != nil {
		unknown = *n.Default
	}
	if isText(v.kind()) {
		places, err := indexWords(words, func(word *literal) (string, error) {
			if !isText(word.kind) {
				return "", fmt.Errorf("the vocabulary has %s, but %s is text", word, v)
			}
			return word.text, nil
		})
		return v.toIndices(func(items *column.Column, out []int64) {
			for i := range out {
				var known bool
				if out[i], known = places[string(items.BytesAt(i))]; !known {
					out[i] = unknown
				}
			}
		}), err
	}
	wide := v.widen()
	places, err := indexWords(words, func(word *literal) (uint64, error) { return word.bits(wide.kind()) })
	return wide.toIndices(func(items *column.Column, out []int64) {
		for i, word := range mem.View[uint64](items.Data) {
			var known bool
			if out[i], known = places[word]; !known {
				out[i] = unknown
			}
		}
	}), err
}

func indexWords[K comparable](words []literal, keyOf func(*literal) (K, error)) (map[K]int64, error) {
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
