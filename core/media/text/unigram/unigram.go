// Package unigram has SentencePiece's model, which cuts a word into the tokens whose scores have the highest sum.
package unigram

import (
	"errors"
	"math"
	"slices"
	"unicode/utf8"
	"unsafe"

	"headrace/core/media/text/trie"
)

// A Model is immutable, so threads may share it.
type Model struct {
	tokens       trie.Trie
	scores       []float64
	unknownID    int32 // It is negative if there is none.
	unknownScore float64
	byteIDs      []int32 // With byte fallback, the id of each byte's token, or a negative number.

	cuts   *cutTable // It is nil if words are cached whole.
	margin float64   // See parts.go.
}

// ID returns the id of a token.
func (m *Model) ID(token string) (int32, bool) { return m.tokens.Lookup([]byte(token)) }

// Size returns the number of tokens.
func (m *Model) Size() int { return len(m.scores) }

// Bytes returns the memory that the model holds.
func (m *Model) Bytes() int { return m.tokens.Bytes() + 8*cap(m.scores) + len(cutTable{}) }

// An Encoder is a model with one thread's memory.
type Encoder struct {
	*Model
	best []path // For each place in the word.

	partStarts, partEnds, packed []int32
}

// A path is the best way to cut a prefix of a word.
type path struct {
	score   float64
	id      int32 // Of the last token.
	size    int16 // Of the last token, in bytes.
	isClose bool  // A path with another last token comes within the margin.
}

// NewEncoder returns an encoder for one thread.
func (m *Model) NewEncoder() *Encoder { return &Encoder{Model: m} }

// Bytes returns the memory that the encoder holds, apart from its model.
func (e *Encoder) Bytes() int {
	return cap(e.best)*int(unsafe.Sizeof(path{})) + 4*(cap(e.partStarts)+cap(e.partEnds)+cap(e.packed))
}

var errUnknown = errors.New("a character is not in the vocabulary, and the Unigram model has no unk_id; give it one")

// AppendWord appends the ids of a word.
func (e *Encoder) AppendWord(ids []int32, word []byte) ([]int32, error) {
	if err := e.search(word); err != nil {
		return ids, err
	}
	return e.appendBest(ids, word, 0), nil
}

// search is Viterbi's algorithm. Of two paths with the same score, the one whose last token starts first is kept.
func (e *Encoder) search(word []byte) error {
	e.best = slices.Grow(e.best[:0], len(word)+1)[:len(word)+1]
	for i := range e.best {
		e.best[i] = path{score: math.Inf(-1)}
	}
	e.best[0].score = 0
	tokens, scores := e.tokens, e.scores
	for start, charSize := 0, 0; start < len(word); start += charSize {
		rest, best := word[start:], e.best[start:]
		_, charSize = utf8.DecodeRune(rest)
		sum, node, isKnown := best[0].score, trie.Root, false
		for i, c := range rest {
			var ok bool
			if node, ok = tokens.Child(node, c); !ok {
				break
			}
			if id := tokens.ID(node); id >= 0 {
				best[i+1].offer(sum+scores[id], id, i+1, e.margin)
				isKnown = isKnown || i+1 == charSize
			}
		}
		if !isKnown && best[charSize].offer(sum+e.unknownScore, e.unknownID, charSize, e.margin) && e.unknownID < 0 {
			return errUnknown
		}
	}
	return nil
}

// offer takes another path if that is better.
func (p *path) offer(score float64, id int32, size int, margin float64) bool {
	if score > p.score {
		*p = path{score, id, int16(size), score-p.score <= margin}
		return true
	}
	if p.score-score <= margin {
		p.isClose = true
	}
	return false
}

// appendBest appends the ids that search has found. To each it adds perByte for every byte that the token stands for.
func (e *Encoder) appendBest(ids []int32, word []byte, perByte int32) []int32 {
	before := len(ids)
	for end := len(word); end > 0; {
		last := e.best[end]
		start := end - int(last.size)
		if last.id != e.unknownID {
			ids = append(ids, last.id+perByte*int32(last.size))
		} else {
			for start > 0 && e.best[start].id == e.unknownID {
				start -= int(e.best[start].size)
			}
			ids = e.appendUnknown(ids, word[start:end], perByte)
		}
		end = start
	}
	slices.Reverse(ids[before:])
	return ids
}

// appendUnknown appends, backwards, the ids of a run of unknown tokens. The reference joins their text, and looks that
// up again.
func (m *Model) appendUnknown(ids []int32, text []byte, perByte int32) []int32 {
	if id, ok := m.tokens.Lookup(text); ok {
		return append(ids, id+perByte*int32(len(text)))
	}
	if m.byteIDs == nil || slices.ContainsFunc(text, func(c byte) bool { return m.byteIDs[c] < 0 }) {
		return append(ids, m.unknownID+perByte*int32(len(text)))
	}
	for _, c := range slices.Backward(text) {
		ids = append(ids, m.byteIDs[c]+perByte)
	}
	return ids
}
