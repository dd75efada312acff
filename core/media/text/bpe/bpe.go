// Package bpe is the byte-pair encoding model of tokenizer.json.
package bpe

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"headrace/core/media/text/pattern"
	"headrace/core/media/text/wordcache"
)

// A Model is a vocabulary and its merges. It never changes, so threads share it.
type Model struct {
	Dropout      float64
	Vocab        map[string]int32
	Merges       []any
	IgnoreMerges bool `json:"ignore_merges"`
	merges       map[[2]int32][2]int32
}

// Parse reads the "model" of a tokenizer.json.
func Parse(raw json.RawMessage) (*Model, error) {
	m := &Model{merges: map[[2]int32][2]int32{}}
	if err := json.Unmarshal(raw, m); err != nil {
		return nil, err
	}
	if m.Dropout != 0 {
		return nil, errors.New("BPE's dropout is not supported")
	}
	for rank, merge := range m.Merges {
		a, b, _ := strings.Cut(fmt.Sprint(merge), " ")
		if pair, ok := merge.([]any); ok && len(pair) == 2 {
			a, b = fmt.Sprint(pair[0]), fmt.Sprint(pair[1])
		}
		m.merges[[2]int32{m.Vocab[a], m.Vocab[b]}] = [2]int32{int32(rank), m.Vocab[a+b]}
	}
	return m, nil
}

// ID returns a token's id.
func (m *Model) ID(token string) (int32, bool) { id, ok := m.Vocab[token]; return id, ok }

// Size returns the number of tokens in the vocabulary.
func (m *Model) Size() int { return len(m.Vocab) }

// ScratchBytes bounds the memory that an encoder takes, for the length of a call, on a text of n bytes.
func ScratchBytes(n int) int { return 32 * n }

// An Encoder encodes words as a pre-tokenizer gives them, on one thread at a time.
type Encoder struct {
	model *Model
	cache *wordcache.Cache
}

// NewEncoder returns an encoder that has the cache to itself.
func (m *Model) NewEncoder(cache *wordcache.Cache) *Encoder { return &Encoder{m, cache} }

// Append appends the ids of the words text[starts[i]:ends[i]].
func (e *Encoder) Append(ids []int32, text []byte, starts, ends []int32) ([]int32, error) {
	return e.cache.Append(ids, text, starts, ends, e)
}

// AppendWord appends the ids of one word, without the cache.
func (e *Encoder) AppendWord(ids []int32, word []byte) ([]int32, error) {
	if id, ok := e.model.ID(string(word)); ok && e.model.IgnoreMerges {
		return append(ids, id), nil
	}
	from := len(ids)
	for _, r := range string(word) {
		if id, ok := e.model.ID(string(r)); ok {
			ids = append(ids, id)
		}
	}
	for {
		at, best := -1, [2]int32{}
		for i := from; i+1 < len(ids); i++ {
			if merge, ok := e.model.merges[[2]int32(ids[i:])]; ok && (at < 0 || merge[0] < best[0]) {
				at, best = i, merge
			}
		}
		if at < 0 {
			return ids, nil
		}
		ids = slices.Replace(ids, at, at+2, best[1])
	}
}

// ByteLevel describes a pre-tokenizer that ends with ByteLevel.
type ByteLevel struct {
	Splits         []pattern.Pattern // Those before ByteLevel, in order. Each isolates its matches.
	AddPrefixSpace bool
	UseRegex       bool
}

// A ByteLevelEncoder splits and encodes text, on one thread at a time.
type ByteLevelEncoder struct {
	words Encoder
	steps ByteLevel
}

// NewByteLevelEncoder returns an encoder that has the cache to itself.
func (m *Model) NewByteLevelEncoder(cache *wordcache.Cache, steps ByteLevel) *ByteLevelEncoder {
	return &ByteLevelEncoder{Encoder{m, cache}, steps}
}

// Append appends the ids of a text.
func (e *ByteLevelEncoder) Append(ids []int32, text []byte) ([]int32, error) {
	pieces := [][]byte{text}
	split := func(p pattern.Pattern) {
		var parts [][]byte
		for _, piece := range pieces {
			start := int32(0)
			for _, end := range p.AppendEnds(nil, piece, 0) {
				parts, start = append(parts, piece[start:end]), end
			}
		}
		pieces = parts
	}
	for _, p := range e.steps.Splits {
		split(p)
	}
	for i, piece := range pieces {
		if e.steps.AddPrefixSpace && len(piece) > 0 && piece[0] != ' ' {
			pieces[i] = append([]byte{' '}, piece...)
		}
	}
	if e.steps.UseRegex {
		split(pattern.GPT2)
	}
	var spelt []byte
	bounds := []int32{0}
	for _, piece := range pieces {
		for _, b := range piece {
			r := rune(b)
			switch {
			case b <= ' ':
				r += 256
			case b >= 127 && b <= 160:
				r += 162
			case b == 173:
				r = 323
			}
			spelt = append(spelt, string(r)...)
		}
		bounds = append(bounds, int32(len(spelt)))
	}
	return e.words.Append(ids, spelt, bounds[:len(pieces)], bounds[1:])
}
