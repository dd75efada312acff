// Package bpe is the byte-pair encoding model of tokenizer.json.
//
// A word starts as one symbol for each character. Then the neighbours whose merge has the lowest rank are joined, the
// leftmost first, until no merge applies. An Encoder takes words, and a ByteLevelEncoder also splits the text.
package bpe

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// largestID leaves the highest value of an id's bits to the merge table's empty slots.
const largestID = 1<<idBits - 2

// A Model is a vocabulary and its merges. It never changes, so threads share it.
type Model struct {
	vocabulary vocabulary
	merges     *mergeTable
	alphabet   alphabet
	cuts       *cutTable // Nil if no word may be cut.

	unknown                                 *string
	prefix, suffix                          string
	fuseUnknown, byteFallback, ignoreMerges bool
}

// Parse reads the "model" of a tokenizer.json.
func Parse(raw json.RawMessage) (*Model, error) {
	m, s := &Model{}, &scanner{data: raw}
	var dropout float64
	var merges *tokenList
	options := map[string]any{
		"dropout": &dropout, "unk_token": &m.unknown, "continuing_subword_prefix": &m.prefix, "end_of_word_suffix": &m.suffix,
		"fuse_unk": &m.fuseUnknown, "byte_fallback": &m.byteFallback, "ignore_merges": &m.ignoreMerges,
	}
	var name string
	s.each('{', '}', func() {
		switch name = string(s.name()); {
		case name == "vocab":
			m.vocabulary = readVocabulary(s)
		case name == "merges":
			merges = readMerges(s)
		case options[name] != nil:
			s.decode(options[name])
		default:
			s.decode(new(json.RawMessage))
		}
	})
	switch {
	case s.err != nil:
		return nil, fmt.Errorf("the BPE model's %q is not valid: %w", name, s.err)
	case m.vocabulary.slots == nil || merges == nil:
		return nil, errors.New(`a BPE model needs both "vocab" and "merges"`)
	case dropout != 0:
		return nil, fmt.Errorf("the BPE model has a dropout of %v, which is not supported. Set it to null, to get the ids that the model is served with", dropout)
	}
	m.alphabet = m.newAlphabet()
	pairs, merged, err := m.resolve(merges)
	if err != nil {
		return nil, err
	}
	m.merges, m.cuts = newMergeTable(pairs, merged), m.newCutTable(merges, pairs)
	return m, nil
}

func readVocabulary(s *scanner) (v vocabulary) {
	s.each('{', '}', func() {
		token, id := s.name(), s.id()
		if id > largestID {
			s.fail("the id of %q is above %d, the largest that is supported", token, largestID)
		}
		v.add(token)
		v.ids = append(v.ids, id)
	})
	v.index()
	return v
}

// readMerges returns the left and the right token of each merge in turn.
func readMerges(s *scanner) *tokenList {
	merges := &tokenList{}
	s.each('[', ']', func() {
		if s.take('[') {
			merges.add(s.text())
			s.need(',')
			merges.add(s.text())
			s.need(']')
		} else if line := s.text(); !bytes.HasPrefix(line, []byte("#version")) {
			left, right, found := bytes.Cut(line, []byte(" "))
			if !found || bytes.IndexByte(right, ' ') >= 0 {
				s.fail("%q is not two tokens with a space between", line)
			}
			merges.add(left)
			merges.add(right)
		}
	})
	return merges
}

// resolve returns the pair of ids that each merge joins, and the id that it makes.
func (m *Model) resolve(merges *tokenList) (pairs []uint64, merged []int32, err error) {
	n := len(merges.ends) / 2
	if n >= noRank {
		return nil, nil, fmt.Errorf("the BPE model has %d merges, and at most %d are supported", n, noRank-1)
	}
	pairs, merged = make([]uint64, n), make([]int32, n)
	var joined []byte
	for rank := range n {
		left, right := merges.token(2*rank), merges.token(2*rank+1)
		joined = append(append(joined[:0], left...), right[min(len(m.prefix), len(right)):]...)
		var ids [3]int32
		for i, token := range [][]byte{left, right, joined} {
			if ids[i] = m.vocabulary.id(token); ids[i] == absent {
				return nil, nil, fmt.Errorf("the BPE model merges %q and %q, but its vocabulary lacks %q", left, right, token)
			}
		}
		pairs[rank], merged[rank] = pairOf(ids[0], ids[1]), ids[2]
	}
	return pairs, merged, nil
}

// ID returns a token's id.
func (m *Model) ID(token string) (int32, bool) {
	id := m.vocabulary.id([]byte(token))
	return id, id != absent
}

// Size returns the number of tokens in the vocabulary.
func (m *Model) Size() int { return m.vocabulary.size }

// ScratchBytes bounds the memory that an encoder takes, for the length of a call, on a text of n bytes.
func ScratchBytes(n int) int { return 32 * n }
