package tokenizer

import (
	"fmt"
	"math"
	"slices"
)

// Options say what to make of each text or pair.
type Options struct {
	Pair             bool
	AddSpecialTokens bool
	MaxLength        *int // With the special tokens.
	TypeIDs          bool // Give each token's type in the place of its id.
}

// A Layout is how the ids of the texts are truncated, and put together with special tokens.
type Layout struct {
	Options
	pieces  []piece
	special int  // How many ids the template adds.
	budget  int  // How many the texts may have between them, or unlimited.
	direct  bool // The one text can be encoded in its final place.
}

const unlimited = math.MaxInt

// Layout checks options against the tokenizer's template.
func (t *Tokenizer) Layout(o Options) (*Layout, error) {
	l, template := &Layout{Options: o, budget: unlimited}, t.templates.single
	if o.Pair {
		template = t.templates.pair
	}
	texts := 0
	for _, p := range template {
		if p.text != noText {
			texts++
		} else if !o.AddSpecialTokens {
			continue
		}
		l.pieces, l.special = append(l.pieces, p), l.special+len(p.ids)
	}
	l.direct = texts == 1 && !o.Pair && !o.TypeIDs
	if o.MaxLength != nil {
		if *o.MaxLength < 1 {
			return nil, fmt.Errorf("max_length is %d; it must be at least 1, or left out for no limit", *o.MaxLength)
		} else if *o.MaxLength < l.special {
			return nil, fmt.Errorf("max_length is %d, and the special tokens alone are %d; raise it, or pass add_special_tokens=False",
				*o.MaxLength, l.special)
		}
		l.budget = min(*o.MaxLength, math.MaxInt32) - l.special
	}
	return l, nil
}

// Encode appends the ids of one text, or of a pair. They must be valid UTF-8.
func (e *Encoder) Encode(out *Output, l *Layout, first, second []byte) error {
	if !l.direct {
		return e.assemble(out, l, [2][]byte{first, second})
	}
	for i := range l.pieces {
		var err error
		if p := &l.pieces[i]; p.text == noText {
			err = out.add(p.ids)
		} else {
			err = e.appendAtMost(out, first, l.budget)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// assemble encodes the texts at the end of the output, writes the result after them, and moves it into their place.
func (e *Encoder) assemble(out *Output, l *Layout, texts [2][]byte) error {
	var starts, lengths [2]int
	for most, start := l.budget, out.Len(); ; most *= 4 {
		for i, text := range texts {
			starts[i] = out.Len()
			if err := e.appendAtMost(out, text, most); err != nil {
				return err
			}
			lengths[i] = out.Len() - starts[i]
		}
		// An odd token goes to the longer text, so both are read until one ends.
		if l.budget%2 == 0 || min(lengths[0], lengths[1]) < most {
			break
		}
		out.remove(start, out.Len())
	}
	kept, end := longestFirst(lengths, l.budget), out.Len()
	for _, p := range l.pieces {
		ids := p.ids
		if p.text != noText {
			if err := out.Reserve(kept[p.text]); err != nil {
				return err
			}
			ids = out.ids[starts[p.text]:][:lengths[p.text]]
			if e.truncatesLeft {
				ids = ids[len(ids)-kept[p.text]:]
			}
			ids = ids[:kept[p.text]]
		}
		if err := out.add(ids); err != nil {
			return err
		}
		for i := out.Len() - len(ids); l.TypeIDs && i < out.Len(); i++ {
			out.ids[i] = p.typeID
		}
	}
	out.remove(starts[0], end)
	return nil
}

// longestFirst returns how many ids each text keeps. The shorter gets at most half, and the longer the rest.
func longestFirst(lengths [2]int, budget int) [2]int {
	firstIsLonger := lengths[0] > lengths[1]
	if firstIsLonger {
		slices.Reverse(lengths[:])
	}
	lengths[0] = min(lengths[0], budget/2)
	lengths[1] = min(lengths[1], budget-lengths[0])
	if firstIsLonger {
		slices.Reverse(lengths[:])
	}
	return lengths
}
