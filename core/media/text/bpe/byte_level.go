package bpe

import (
	"slices"

	"headrace/core/media/text/pattern"
	"headrace/core/media/text/wordcache"
)

// ByteLevel describes a pre-tokenizer that ends with ByteLevel.
type ByteLevel struct {
	Splits         []pattern.Pattern // Those before ByteLevel, in order. Each isolates its matches.
	AddPrefixSpace bool
	UseRegex       bool
}

// A ByteLevelEncoder splits and encodes text, on one thread at a time. It caches words as raw bytes, so only those
// that the cache lacks are ever spelled in ByteLevel's alphabet.
type ByteLevelEncoder struct {
	words    wordEncoder
	cache    *wordcache.Cache
	splitter *pattern.Splitter
	visit    func(bounds []int32) error // Takes the splitter's pieces.

	// With add_prefix_space, the pieces are copied behind their spaces before ByteLevel's own pattern splits them.
	spacedSplitter *pattern.Splitter
	spaced         []byte
	spacedBounds   []int32

	// The call in progress.
	ids   []int32
	text  []byte
	whole [2]int32
}

// NewByteLevelEncoder returns an encoder that has the cache to itself.
func (m *Model) NewByteLevelEncoder(cache *wordcache.Cache, steps ByteLevel) *ByteLevelEncoder {
	e := &ByteLevelEncoder{words: wordEncoder{model: m, raw: true}, cache: cache}
	var own []pattern.Pattern
	if steps.UseRegex {
		own = append(own, pattern.GPT2)
	}
	if steps.AddPrefixSpace {
		e.splitter, e.spacedSplitter, e.visit = pattern.NewSplitter(steps.Splits...), pattern.NewSplitter(own...), e.addSpaces
	} else {
		e.splitter = pattern.NewSplitter(slices.Concat(steps.Splits, own)...)
		e.visit = func(bounds []int32) error { return e.encode(e.text, bounds) }
	}
	return e
}

// Append appends the ids of a text.
func (e *ByteLevelEncoder) Append(ids []int32, text []byte) ([]int32, error) {
	if len(text) == 0 {
		return ids, nil
	}
	e.ids, e.text, e.whole[1] = ids, text, int32(len(text))
	err := e.splitter.Split(text, e.whole[:], e.visit)
	ids, e.ids, e.text = e.ids, nil, nil
	if cap(e.spaced) > 16*cutAtOnce {
		e.spaced = nil
	}
	return ids, err
}

func (e *ByteLevelEncoder) encode(text []byte, bounds []int32) (err error) {
	e.ids, err = e.cache.Append(e.ids, text, bounds[:len(bounds)-1], bounds[1:], &e.words)
	return err
}

func (e *ByteLevelEncoder) addSpaces(bounds []int32) error {
	e.spaced, e.spacedBounds = e.spaced[:0], append(e.spacedBounds[:0], 0)
	for i, end := range bounds[1:] {
		if e.text[bounds[i]] != ' ' {
			e.spaced = append(e.spaced, ' ')
		}
		e.spaced = append(e.spaced, e.text[bounds[i]:end]...)
		e.spacedBounds = append(e.spacedBounds, int32(len(e.spaced)))
	}
	return e.spacedSplitter.Split(e.spaced, e.spacedBounds, func(bounds []int32) error { return e.encode(e.spaced, bounds) })
}

// fromBytes writes the symbol of each byte, and reports whether all have one.
func (a *alphabet) fromBytes(symbols []int32, word []byte) bool {
	var all int32
	for i, b := range word {
		symbols[i] = a.spelled[b]
		all |= a.spelled[b]
	}
	return all != absent
}
