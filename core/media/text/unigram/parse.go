package unigram

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"headrace/core/media/text/trie"
)

const (
	unknownPenalty = 10    // How far an unknown character scores below the worst token.
	maxScore       = 1e290 // It keeps every sum finite.
)

// Parse reads the "model" of a tokenizer.json.
//
// It also knows the key "exact_scores", which is for JSON that was written from a tokenizer in memory. See score.
func Parse(raw json.RawMessage) (*Model, error) {
	m, err := parse(raw)
	if err != nil {
		return nil, fmt.Errorf("the Unigram model: %w", err)
	}
	return m, nil
}

func parse(raw json.RawMessage) (*Model, error) {
	start, err := findVocab(raw)
	if err != nil {
		return nil, err
	}
	vocab := scanner{rest: raw[start:]}
	entries, err := vocab.entries()
	if err != nil {
		return nil, err
	}
	var c struct {
		UnknownID    *int32 `json:"unk_id"`
		ByteFallback bool   `json:"byte_fallback"`
		ExactScores  bool   `json:"exact_scores"`
	}
	if err := json.Unmarshal(slices.Concat(raw[:start], []byte(":0"), vocab.rest), &c); err != nil {
		return nil, err
	}
	m := &Model{scores: make([]float64, len(entries)), unknownID: -1, unknownScore: math.Inf(1)}
	b, cuts := trie.Builder{}, newCutTable()
	for id, e := range entries {
		if m.scores[id], err = score(e.score, c.ExactScores); err != nil || math.Abs(m.scores[id]) > maxScore {
			return nil, fmt.Errorf("the score of token %d, %.40q, is not a number between %g and %g", id, e.score, -maxScore, maxScore)
		}
		if err := b.Add(e.token, int32(id)); err != nil {
			return nil, err
		}
		cuts.join(e.token...)
		m.unknownScore = min(m.unknownScore, m.scores[id]-unknownPenalty)
	}
	m.tokens = b.Build()
	if c.UnknownID != nil {
		if m.unknownID = *c.UnknownID; m.unknownID < 0 || int(m.unknownID) >= m.Size() {
			return nil, fmt.Errorf("its unk_id is %d, but it has %d tokens", m.unknownID, m.Size())
		}
		m.allowCuts(cuts, entries[m.unknownID].token)
	}
	for i := 0; c.ByteFallback && i < 256; i++ {
		id, ok := m.ID(fmt.Sprintf("<0x%02X>", i))
		if !ok {
			id = -1
		}
		m.byteIDs = append(m.byteIDs, id)
	}
	return m, nil
}

// findVocab returns the place after the key "vocab".
func findVocab(raw json.RawMessage) (int, error) {
	d := json.NewDecoder(bytes.NewReader(raw))
	if open, err := d.Token(); err == nil && open == json.Delim('{') {
		for d.More() {
			key, err := d.Token()
			if key == "vocab" {
				return int(d.InputOffset()), nil
			}
			if err != nil || d.Decode(new(json.RawMessage)) != nil {
				break
			}
		}
	}
	return 0, errors.New("it needs a vocab")
}

// A scanner reads the vocabulary, on which encoding/json would spend several times as long as the rest of loading.
type scanner struct{ rest []byte }

// An entry is a token, and the text of its score.
type entry struct{ token, score []byte }

// entries reads `: [["token", score], ...]`.
func (s *scanner) entries() ([]entry, error) {
	if !s.take(':') || !s.take('[') {
		return nil, errors.New("its vocab must be a list")
	}
	entries := make([]entry, 0, min(bytes.Count(s.rest, []byte("]")), 1<<20))
	for !s.take(']') {
		e, ok := s.entry(len(entries) == 0)
		if !ok {
			return nil, fmt.Errorf("entry %d of its vocab is not a token and a score", len(entries))
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func (s *scanner) entry(isFirst bool) (e entry, ok bool) {
	if !isFirst && !s.take(',') || !s.take('[') {
		return e, false
	}
	if e.token, ok = s.text(); !ok || !utf8.Valid(e.token) || !s.take(',') {
		return e, false
	}
	number, rest, ok := bytes.Cut(s.rest, []byte("]"))
	e.score, s.rest = bytes.TrimSpace(number), rest
	return e, ok
}

func (s *scanner) skipSpace() {
	for len(s.rest) > 0 && s.rest[0] <= ' ' {
		s.rest = s.rest[1:]
	}
}

// take reads a byte if it comes next.
func (s *scanner) take(c byte) bool {
	if s.skipSpace(); len(s.rest) == 0 || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// text reads a string.
func (s *scanner) text() ([]byte, bool) {
	s.skipSpace()
	quoted, escaped := s.rest, false
	if !s.take('"') {
		return nil, false
	}
	for i := 1; i < len(quoted); i++ {
		switch quoted[i] {
		case '\\':
			i, escaped = i+1, true
		case '"':
			if s.rest = quoted[i+1:]; !escaped {
				return quoted[1:i], true
			}
			var text string
			err := json.Unmarshal(quoted[:i+1], &text)
			return []byte(text), err == nil
		}
	}
	return nil, false
}
