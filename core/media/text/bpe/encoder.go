package bpe

import (
	"slices"

	"headrace/core/media/text/chars"
	"headrace/core/media/text/wordcache"
)

const (
	longestUncut = 32   // Shorter words recur often enough as they are.
	cutAtOnce    = 4096 // Bytes.
)

// An Encoder encodes words as a pre-tokenizer gives them, on one thread at a time.
type Encoder struct {
	words  wordEncoder
	cache  *wordcache.Cache
	bounds []int32
}

// NewEncoder returns an encoder that has the cache to itself.
func (m *Model) NewEncoder(cache *wordcache.Cache) *Encoder {
	return &Encoder{words: wordEncoder{model: m}, cache: cache}
}

// Append appends the ids of the words text[starts[i]:ends[i]].
func (e *Encoder) Append(ids []int32, text []byte, starts, ends []int32) (_ []int32, err error) {
	done := 0
	for i, start := range starts {
		if ends[i]-start <= longestUncut || e.words.model.cuts == nil {
			continue
		}
		if ids, err = e.cache.Append(ids, text, starts[done:i], ends[done:i], &e.words); err != nil {
			return ids, err
		}
		if ids, err = e.appendCut(ids, text[start:ends[i]]); err != nil {
			return ids, err
		}
		done = i + 1
	}
	return e.cache.Append(ids, text, starts[done:], ends[done:], &e.words)
}

// AppendWord appends the ids of one word, without the cache.
func (e *Encoder) AppendWord(ids []int32, word []byte) ([]int32, error) {
	return e.words.AppendWord(ids, word)
}

func (e *Encoder) appendCut(ids []int32, word []byte) (_ []int32, err error) {
	e.bounds = slices.Grow(e.bounds, cutAtOnce+2)
	bounds := e.bounds[:cutAtOnce+2]
	bounds[0] = 0
	for from := 1; from < len(word) && err == nil; from += cutAtOnce {
		to := min(from+cutAtOnce, len(word))
		n := e.words.model.cuts.find(bounds[1:], word, from, to)
		if to == len(word) {
			n++
			bounds[n] = int32(to)
		}
		ids, err = e.cache.Append(ids, word, bounds[:n], bounds[1:n+1], &e.words)
		bounds[0] = bounds[n]
	}
	return ids, err
}

// A wordEncoder encodes the words that a cache lacks.
type wordEncoder struct {
	model    *Model
	raw      bool // The words are bytes that ByteLevel has not spelled.
	spelling []byte
}

// AppendWord implements wordcache.Model.
func (e *wordEncoder) AppendWord(ids []int32, word []byte) ([]int32, error) {
	var length [1]int32
	return e.AppendWords(ids, word, []int32{0}, []int32{int32(len(word))}, length[:])
}

// AppendWords implements wordcache.BatchModel.
func (e *wordEncoder) AppendWords(ids []int32, text []byte, starts, ends, lengths []int32) (_ []int32, err error) {
	merges, from, first := e.model.merges, len(ids), 0
	for i, start := range starts {
		before := len(ids)
		if ids, err = e.appendSymbols(ids, text[start:ends[i]]); err != nil {
			return ids, err
		}
		lengths[i] = int32(len(ids))
		if size := len(ids) - before; size > shortWord {
			// The short words before it are merged first, and then it is moved down behind them.
			if first < i {
				end := merges.mergeShort(ids, from, lengths[first:i])
				before, ids = end, append(ids[:end], ids[before:]...)
			}
			ids = ids[:before+merges.mergeLong(ids[before:])]
			lengths[i], from, first = int32(len(ids)), len(ids), i+1
		} else if i+1-first == wordsTogether || i+1 == len(starts) {
			ids = ids[:merges.mergeShort(ids, from, lengths[first:i+1])]
			from, first = len(ids), i+1
		}
	}
	if cap(e.spelling) > cutAtOnce {
		e.spelling = nil
	}
	return ids, nil
}

func (e *wordEncoder) appendSymbols(ids []int32, word []byte) ([]int32, error) {
	m, spelled := e.model, word
	spell := func() {
		e.spelling = chars.AppendByteLevel(e.spelling[:0], word)
		spelled = e.spelling
	}
	if m.ignoreMerges && len(word) > 0 {
		if e.raw {
			spell()
		}
		if id := m.vocabulary.id(spelled); id != absent {
			return append(ids, id), nil
		}
	}
	if ids = slices.Grow(ids, len(word)); e.raw {
		if !m.hasAffixes() && m.alphabet.fromBytes(ids[len(ids):][:len(word)], word) {
			return ids[:len(ids)+len(word)], nil
		}
		spell()
	}
	return m.appendSymbols(ids, spelled)
}
