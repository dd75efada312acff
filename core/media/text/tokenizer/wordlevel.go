package tokenizer

import (
	"encoding/json"
	"fmt"
)

// wordLevel is the model that gives each word one id.
type wordLevel struct {
	Type    string           `json:"type"`
	Vocab   map[string]int32 `json:"vocab"`
	Unknown string           `json:"unk_token"`
}

func parseWordLevel(raw json.RawMessage) (*wordLevel, error) {
	m := &wordLevel{}
	if err := decodeStrictly(raw, m); err != nil {
		return nil, fmt.Errorf("the WordLevel model: %w", err)
	}
	for word, id := range m.Vocab {
		if id < 0 {
			return nil, fmt.Errorf("the WordLevel model: %.60q has the id %d; ids cannot be negative", word, id)
		}
	}
	return m, nil
}

// ID implements model.
func (m *wordLevel) ID(token string) (int32, bool) {
	id, ok := m.Vocab[token]
	return id, ok
}

// Size implements model.
func (m *wordLevel) Size() int { return len(m.Vocab) }

// AppendWord implements wordcache.Model.
func (m *wordLevel) AppendWord(ids []int32, word []byte) ([]int32, error) {
	id, ok := m.Vocab[string(word)]
	if !ok {
		if id, ok = m.Vocab[m.Unknown]; !ok {
			return ids, fmt.Errorf("the vocabulary has neither %.60q nor its unk_token, %.60q", word, m.Unknown)
		}
	}
	return append(ids, id), nil
}
