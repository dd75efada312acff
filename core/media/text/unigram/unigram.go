// Package unigram has SentencePiece's model, which cuts a word into the tokens whose scores have the highest sum.
package unigram

import (
	"errors"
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
}

// ID returns the id of a token.
func (m *Model) ID(token string) (int32, bool) { return m.tokens.Lookup([]byte(token)) }

// Size returns the number of tokens.
func (m *Model) Size() int { return len(m.scores) }

// Bytes returns the memory that the model holds.
func (m *Model) Bytes() int { return m.tokens.Bytes() + 8*cap(m.scores) }

// An Encoder is a model with one thread's memory.
type Encoder struct {
	*Model
	best []path // For each place in the word.
}

// A path is the best way to cut a prefix of a word.
type path struct {
	score    float64
	id, size int32 // Of the last token. The size is 0 until a path is found.
}

// NewEncoder returns an encoder for one thread.
func (m *Model) NewEncoder() *Encoder { return &Encoder{Model: m} }

// Bytes returns the memory that the encoder holds, apart from its model.
func (e *Encoder) Bytes() int { return cap(e.best) * int(unsafe.Sizeof(path{})) }

var errUnknown = errors.New("a character is not in the vocabulary, and the Unigram model has no unk_id; give it one")

// AppendWord appends the ids of a word.
func (e *Encoder) AppendWord(ids []int32, word []byte) ([]int32, error) {
	if err := e.search(word); err != nil {
		return ids, err
	}
	before := len(ids)
	for end := len(word); end > 0; {
		last := e.best[end]
		start := end - int(last.size)
		if last.id != e.unknownID {
			ids = append(ids, last.id)
		} else {
			for start > 0 && e.best[start].id == e.unknownID {
				start -= int(e.best[start].size)
			}
			ids = e.appendUnknown(ids, word[start:end])
		}
		end = start
	}
	slices.Reverse(ids[before:])
	return ids, nil
}

// search is Viterbi's algorithm. Of two paths with the same score, the one whose last token starts first is kept.
func (e *Encoder) search(word []byte) error {
	e.best = append(e.best[:0], make([]path, len(word)+1)...)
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
				best[i+1].offer(path{sum + scores[id], id, int32(i + 1)})
				isKnown = isKnown || i+1 == charSize
			}
		}
		if !isKnown && best[charSize].offer(path{sum + e.unknownScore, e.unknownID, int32(charSize)}) && e.unknownID < 0 {
			return errUnknown
		}
	}
	return nil
}

// offer takes another path if that is better.
func (p *path) offer(other path) bool {
	if p.size != 0 && other.score <= p.score {
		return false
	}
	*p = other
	return true
}

// appendUnknown appends, backwards, the ids of a run of unknown tokens. The reference joins their text, and looks that
// up again.
func (m *Model) appendUnknown(ids []int32, text []byte) []int32 {
	if id, ok := m.tokens.Lookup(text); ok {
		return append(ids, id)
	}
	if m.byteIDs == nil || slices.ContainsFunc(text, func(c byte) bool { return m.byteIDs[c] < 0 }) {
		return append(ids, m.unknownID)
	}
	for _, c := range slices.Backward(text) {
		ids = append(ids, m.byteIDs[c])
	}
	return ids
}
