// Package pretokenizer has the pre-tokenizers of tokenizer.json. Each gives exactly the words that Hugging Face's does.
//
// A pre-tokenizer is a sequence of steps, each of which either cuts words or respells them.
package pretokenizer

import (
	"fmt"

	"headrace/core/media/text/regex"
)

// A PreTokenizer is immutable, so threads may share it.
type PreTokenizer struct {
	steps     []step
	mapsBytes bool // ByteLevel's mapping comes last, and is left to Wrap.
	needsLead bool
	hasSpaces bool // A word may have a space after the steps.
}

// Words are the parts Text[Starts[i]:Ends[i]]. They are in order, and none is empty.
type Words struct {
	Text         []byte
	Starts, Ends []int32

	lead int
}

func (w *Words) add(start, end int) {
	if start < end {
		w.Starts, w.Ends = append(w.Starts, int32(start)), append(w.Ends, int32(end))
	}
}

// A step adds words to out, which arrives with none, and with the text and the lead of in.
type step func(out, in *Words, s *Scratch)

// cutEach returns the step that has a function add the parts of each word, which is out.Text[start:end].
func cutEach(cut func(out *Words, start, end int, s *Scratch)) step {
	return func(out, in *Words, s *Scratch) {
		for i, start := range in.Starts {
			cut(out, int(start), int(in.Ends[i]), s)
		}
	}
}

// respellEach returns the step that has a function append each word's new spelling, character by character.
func respellEach(respell func(dst, word []byte) []byte) step {
	return func(out, in *Words, s *Scratch) {
		text := s.free[:0]
		for i, start := range in.Starts {
			word, from := in.Text[start:in.Ends[i]], len(text)
			if inLead := in.lead - int(start); inLead > 0 {
				out.lead = len(respell(text, word[:min(inLead, len(word))]))
			}
			text = respell(text, word)
			out.add(from, len(text))
		}
		s.setText(out, text)
	}
}

// Scratch is one thread's memory. Its zero value is ready.
type Scratch struct {
	words      [2]Words // Each step reads one, and writes the other.
	free, used []byte   // The same, for the text.
	masks      []uint64
	searcher   regex.Searcher
}

// setText gives words the text that was written in s.free.
func (s *Scratch) setText(w *Words, text []byte) { w.Text, s.free, s.used = text, s.used, text }

// Bytes returns the memory that the scratch holds.
func (s *Scratch) Bytes() int {
	bytes := cap(s.free) + cap(s.used) + 8*cap(s.masks) + s.searcher.Bytes()
	for _, w := range s.words {
		bytes += 4 * (cap(w.Starts) + cap(w.Ends))
	}
	return bytes
}

const (
	maxText   = 1<<31 - 1 // It keeps offsets within 32 bits.
	maxGrowth = 64        // One step makes a text at most 5 times as long, but each of a sequence can double it.
)

// NeedsLead reports whether the words depend on Split's lead.
func (p *PreTokenizer) NeedsLead() bool { return p.needsLead }

// Split returns the words to give to a model from Wrap. They lie in text or in the scratch. lead is the number of bytes
// that come from the first character of the whole text, as the normalizer gives it.
func (p *PreTokenizer) Split(text []byte, lead int, s *Scratch) (Words, error) {
	in, out := &s.words[0], &s.words[1]
	*in = Words{text, in.Starts[:0], in.Ends[:0], lead}
	in.add(0, len(text))
	limit := min(maxGrowth*(len(text)+64), maxText)
	for i := 0; i < len(p.steps) && len(in.Text) <= limit; i++ {
		if len(in.Starts) > 0 && int(in.Starts[0]) >= in.lead { // What was in the lead has been dropped.
			in.lead = 0
		}
		*out = Words{in.Text, out.Starts[:0], out.Ends[:0], in.lead}
		p.steps[i](out, in, s)
		in, out = out, in
	}
	words := *in
	in.Text, out.Text = nil, nil // The caller's text is only borrowed.
	if len(words.Text) > limit {
		return Words{}, fmt.Errorf("the pre-tokenizer makes a text of %d bytes longer than its limit of %d", len(text), limit)
	}
	return words, nil
}
