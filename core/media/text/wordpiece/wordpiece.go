// Package wordpiece has BERT's model, which takes the longest token that fits, again and again.
package wordpiece

import (
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"headrace/core/media/text/trie"
)

// A Model is immutable, and needs no scratch memory, so threads may share it.
type Model struct {
	tokens       trie.Trie
	size         int
	continuation trie.Node // Of the prefix that marks a token within a word.
	continues    bool      // Some token has that prefix.
	maxChars     int
	unknown      string
	unknownID    int32
	hasUnknown   bool
}

// Parse reads the "model" of a tokenizer.json.
func Parse(raw json.RawMessage) (*Model, error) {
	m, err := parse(raw)
	if err != nil {
		return nil, fmt.Errorf("the WordPiece model: %w", err)
	}
	return m, nil
}

func parse(raw json.RawMessage) (*Model, error) {
	var c struct {
		Vocab    map[string]int32
		Unknown  *string `json:"unk_token"`
		Prefix   *string `json:"continuing_subword_prefix"`
		MaxChars *uint   `json:"max_input_chars_per_word"`
	}
	if err := json.Unmarshal(raw, &c); err != nil {
		return nil, err
	}
	if c.Vocab == nil || c.Unknown == nil || c.Prefix == nil || c.MaxChars == nil {
		return nil, errors.New("it needs vocab, unk_token, continuing_subword_prefix and max_input_chars_per_word")
	}
	var b trie.Builder
	for token, id := range c.Vocab {
		if id < 0 {
			return nil, fmt.Errorf("the id of %q is %d, and must not be negative", token, id)
		}
		if err := b.Add([]byte(token), id); err != nil {
			return nil, err
		}
	}
	m := &Model{tokens: b.Build(), size: len(c.Vocab), maxChars: int(min(*c.MaxChars, 1<<31)), unknown: *c.Unknown}
	m.continuation, m.continues = m.tokens.Find([]byte(*c.Prefix))
	m.unknownID, m.hasUnknown = m.ID(m.unknown)
	return m, nil
}

// ID returns the id of a token.
func (m *Model) ID(token string) (int32, bool) { return m.tokens.Lookup([]byte(token)) }

// Size returns the number of tokens.
func (m *Model) Size() int { return m.size }

// Bytes returns the memory that the model holds.
func (m *Model) Bytes() int { return m.tokens.Bytes() }

// AppendWord appends the ids of a word. If it is too long, or any part has no token, the whole is one unknown token.
func (m *Model) AppendWord(ids []int32, word []byte) ([]int32, error) {
	if len(word) > m.maxChars && utf8.RuneCount(word) > m.maxChars {
		return m.appendUnknown(ids)
	}
	before := len(ids)
	for from := trie.Root; len(word) > 0; from = m.continuation {
		id, size := m.longest(from, word)
		if word = word[size:]; size == 0 || len(word) > 0 && !m.continues {
			return m.appendUnknown(ids[:before])
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// longest returns the longest token that goes on from a node with the start of a text. Its size is 0 if there is none.
func (m *Model) longest(node trie.Node, text []byte) (id int32, size int) {
	for i, c := range text {
		var ok bool
		if node, ok = m.tokens.Child(node, c); !ok {
			break
		}
		if found := m.tokens.ID(node); found >= 0 {
			id, size = found, i+1
		}
	}
	return id, size
}

func (m *Model) appendUnknown(ids []int32) ([]int32, error) {
	if !m.hasUnknown {
		return ids, fmt.Errorf("a word is unknown, and the vocabulary lacks its unk_token %q; add that", m.unknown)
	}
	return append(ids, m.unknownID), nil
}
