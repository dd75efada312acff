// Package pretokenizer has the pre-tokenizers of tokenizer.json. Each gives exactly the words that Hugging Face's does.
//
// A pre-tokenizer is a sequence of steps, each of which either cuts words or rewrites them. The last steps often only
// respell a word, by marking its start or mapping its bytes. Split leaves those to the model that Wrap returns, so that
// a word which is found in a cache is never copied.
package pretokenizer

import (
	"fmt"
	"slices"

	"headrace/core/media/text/regex"
	"headrace/core/media/text/wordcache"
)

// A PreTokenizer is immutable, so threads may share it.
type PreTokenizer struct {
	steps     []step
	deferred  []step // These come last, and depend on nothing but a word's bytes.
	mapsBytes bool   // The last deferred step is ByteLevel's mapping.
	needsLead bool
}

// Words are the parts Text[Starts[i]:Ends[i]]. They are in order, and none is empty.
type Words struct {
	Text         []byte
	Starts, Ends []int32
}

func (w *Words) add(start, end int) {
	if start < end {
		w.Starts, w.Ends = append(w.Starts, int32(start)), append(w.Ends, int32(end))
	}
}

// A step has one of the two functions.
type step struct {
	// cut adds the parts of the word out.Text[start:end].
	cut func(out *Words, start, end int, s *Scratch)
	// rewrite appends a word's new spelling. That of a word's prefix must be a prefix of it.
	rewrite func(dst, word []byte, inLead bool) []byte

	dropsSpaces bool
}

// Scratch is one thread's memory. Its zero value is ready.
type Scratch struct {
	words      [2]Words // A step reads the first, and writes the second.
	free, used []byte   // The same, for the text.
	masks      []uint64
	searcher   regex.Searcher
}

// Bytes returns the memory that the scratch holds.
func (s *Scratch) Bytes() int {
	bytes := cap(s.free) + cap(s.used) + 8*cap(s.masks) + s.searcher.Bytes()
	for _, w := range s.words {
		bytes += 4 * (cap(w.Starts) + cap(w.Ends))
	}
	return bytes
}

// maxText keeps offsets within 32 bits.
const maxText = 1<<31 - 1

// NeedsLead reports whether the words depend on Split's lead.
func (p *PreTokenizer) NeedsLead() bool { return p.needsLead }

// Defers reports whether Split leaves any steps to Wrap.
func (p *PreTokenizer) Defers() bool { return len(p.deferred) > 0 }

// WithoutByteMapping returns the pre-tokenizer for a model that reads bytes, if the last step is ByteLevel. Otherwise it
// returns p and false.
func (p *PreTokenizer) WithoutByteMapping() (*PreTokenizer, bool) {
	if !p.mapsBytes {
		return p, false
	}
	return &PreTokenizer{steps: p.steps, deferred: p.deferred[:len(p.deferred)-1], needsLead: p.needsLead}, true
}

// Split returns the words to give to a model from Wrap. They lie in text or in the scratch. lead is the number of bytes
// that come from the first character of the whole text, as the normalizer gives it.
func (p *PreTokenizer) Split(text []byte, lead int, s *Scratch) (Words, error) {
	return s.run(p.steps, text, lead)
}

func (s *Scratch) run(steps []step, text []byte, lead int) (Words, error) {
	in, out := &s.words[0], &s.words[1]
	in.Starts, in.Ends = in.Starts[:0], in.Ends[:0]
	in.add(0, len(text))
	for _, st := range steps {
		if len(text) > maxText {
			break
		}
		*out = Words{text, out.Starts[:0], out.Ends[:0]}
		if st.cut != nil {
			for i, start := range in.Starts {
				st.cut(out, int(start), int(in.Ends[i]), s)
			}
		} else {
			text, lead = s.rewrite(st, in, out, lead)
		}
		out.Text = nil
		in, out = out, in
	}
	if len(text) > maxText {
		return Words{}, fmt.Errorf("the pre-tokenizer takes at most %d bytes of text, and has %d; split it", maxText, len(text))
	}
	return Words{text, in.Starts, in.Ends}, nil
}

// rewrite respells the words of out.Text that in lists, and returns the new text and its lead.
func (s *Scratch) rewrite(st step, in, out *Words, lead int) (text []byte, newLead int) {
	text = slices.Grow(s.free[:0], len(out.Text))
	for i, start := range in.Starts {
		word, from, inLead := out.Text[start:in.Ends[i]], len(text), int(start) < lead
		if inLead {
			newLead = len(st.rewrite(text, word[:min(lead-int(start), len(word))], true))
		}
		text = st.rewrite(text, word, inLead)
		out.add(from, len(text))
	}
	s.free, s.used = s.used, text
	return text, newLead
}

// Wrap returns the model that takes Split's words and gives m's ids. It serves one thread.
func (p *PreTokenizer) Wrap(m wordcache.Model) *Model { return &Model{steps: p.deferred, model: m} }

// A Model runs a pre-tokenizer's deferred steps before another model.
type Model struct {
	steps   []step
	model   wordcache.Model
	scratch Scratch
}

// Bytes returns the memory that the deferred steps hold.
func (m *Model) Bytes() int { return m.scratch.Bytes() }

// AppendWord implements wordcache.Model.
func (m *Model) AppendWord(ids []int32, word []byte) ([]int32, error) {
	if len(m.steps) == 0 {
		return m.model.AppendWord(ids, word)
	}
	parts, err := m.scratch.run(m.steps, word, 0)
	for i := 0; i < len(parts.Starts) && err == nil; i++ {
		ids, err = m.model.AppendWord(ids, parts.Text[parts.Starts[i]:parts.Ends[i]])
	}
	return ids, err
}
