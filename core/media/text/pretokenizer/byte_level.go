package pretokenizer

import (
	"errors"

	"headrace/core/media/text/chars"
	"headrace/core/media/text/pattern"
	"headrace/core/media/text/wordcache"
)

func (p *PreTokenizer) addByteLevel(c *config) error {
	if c.AddPrefixSpace == nil {
		return errors.New("it needs add_prefix_space")
	}
	if *c.AddPrefixSpace {
		p.steps = append(p.steps, marker{text: []byte(" "), always: true}.markStarts)
	}
	if c.UseRegex == nil || *c.UseRegex {
		p.steps = append(p.steps, cutByPattern(pattern.GPT2))
	}
	p.mapsBytes, p.hasSpaces = true, false
	return nil
}

// Defers reports whether Split leaves a step to Wrap. That is ByteLevel's mapping of bytes to characters, when it comes
// last: a word that is found in a cache need never be mapped.
func (p *PreTokenizer) Defers() bool { return p.mapsBytes }

// Wrap returns the model that takes Split's words and gives m's ids. It serves one thread.
func (p *PreTokenizer) Wrap(m wordcache.Model) *Model {
	return &Model{model: m, mapsBytes: p.mapsBytes}
}

// A Model runs a pre-tokenizer's deferred step before another model.
type Model struct {
	model     wordcache.Model
	mapsBytes bool
	mapped    []byte
}

// Bytes returns the memory that the deferred step holds.
func (m *Model) Bytes() int { return cap(m.mapped) }

// AppendWord implements wordcache.Model.
func (m *Model) AppendWord(ids []int32, word []byte) ([]int32, error) {
	if m.mapsBytes {
		m.mapped = chars.AppendByteLevel(m.mapped[:0], word)
		word = m.mapped
	}
	return m.model.AppendWord(ids, word)
}
