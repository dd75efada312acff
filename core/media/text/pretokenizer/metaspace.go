package pretokenizer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"headrace/core/media/text/ascii"
)

// A marker is the character that stands for a space, and that may be put before a word that has none.
type marker struct {
	text          []byte
	always, first bool // It goes before every word, or before those that start in the lead.
}

func (p *PreTokenizer) addMetaspace(c *config) error {
	scheme := cmp.Or(c.PrependScheme, "always")
	m := marker{[]byte(c.Replacement), scheme == "always", scheme == "first"}
	switch {
	case utf8.RuneCount(m.text) != 1:
		return fmt.Errorf("its replacement must be one character, not %q", m.text)
	case !m.always && !m.first && scheme != "never":
		return fmt.Errorf("the prepend_scheme %q is not supported", scheme)
	case c.AddPrefixSpace != nil && !*c.AddPrefixSpace && scheme != "never":
		return errors.New(`add_prefix_space is false, so prepend_scheme must be "never"`)
	}
	if c.Split == nil || *c.Split {
		// The reference cuts last. It is the same, since nothing is put before a space or a marker.
		p.steps = append(p.steps, m.cutBefore(p.hasSpaces), m.markStarts)
	} else {
		p.steps = append(p.steps, m.markStarts, respellEach(ascii.NewReplacer(' ', c.Replacement).Append))
	}
	p.needsLead, p.hasSpaces = p.needsLead || m.first, c.Replacement == " "
	return nil
}

var space = ascii.NewSet(func(r rune) bool { return r == ' ' })

// cutBefore returns the step that starts a word at each space and each marker.
func (m marker) cutBefore(hasSpaces bool) step {
	cut := cutEach(func(out *Words, start, end int, s *Scratch) {
		word, masks, first := out.Text[start:end], s.newMasks(end-start, 1), len(out.Ends)
		space.Masks(masks, word)
		for at := 0; ; at++ {
			skipped := bytes.Index(word[at:], m.text)
			if skipped < 0 {
				break
			}
			at += skipped
			setBits(masks, at, at+1)
		}
		masks[0] &^= 1
		out.Ends = append(ascii.AppendPlaces(out.Ends, masks, start), int32(end))
		out.fillStarts(first, start)
	})
	return func(out, in *Words, s *Scratch) {
		if hasSpaces || bytes.Contains(in.Text, m.text) {
			cut(out, in, s)
		} else {
			*out, *in = *in, *out
		}
	}
}

// markStarts is the step that puts the marker in the place of a word's leading space, or before it.
func (m marker) markStarts(out, in *Words, s *Scratch) {
	// Most words are copied as one block of this size, and what goes too far is overwritten.
	const block = 16
	var padded [utf8.UTFMax]byte
	copy(padded[:], m.text)
	room := len(in.Text) + len(m.text)*len(in.Starts) + len(padded) + block
	text, ends, n := slices.Grow(s.free[:0], room)[:room], slices.Grow(out.Ends, len(in.Ends))[:len(in.Ends)], 0
	for i, start := range in.Starts {
		rest, size, inLead := in.Text[start:], int(in.Ends[i]-start), in.lead-int(start)
		*(*[utf8.UTFMax]byte)(text[n:]) = padded
		skipped := 0
		if rest[0] == ' ' {
			skipped, n = 1, n+len(m.text)
		} else if (m.always || m.first && inLead > 0) && (rest[0] != padded[0] || !bytes.HasPrefix(rest, m.text)) {
			n += len(m.text)
		}
		if inLead > 0 {
			out.lead = n + min(inLead, size) - skipped
		}
		if rest, size = rest[skipped:], size-skipped; size <= block && len(rest) >= block {
			head := [block]byte(rest)
			*(*[block]byte)(text[n:]) = head
		} else {
			copy(text[n:], rest[:size])
		}
		n += size
		ends[i] = int32(n)
	}
	if out.Ends = ends; len(ends) > 0 {
		out.fillStarts(0, 0)
	}
	s.setText(out, text[:n])
}
