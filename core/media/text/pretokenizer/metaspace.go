package pretokenizer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"unicode/utf8"

	"headrace/core/media/text/ascii"
)

// metaspace writes a marker in the place of each space, and perhaps at the start.
type metaspace struct {
	marker []byte
	scheme string
}

func (p *PreTokenizer) addMetaspace(c *config) error {
	m := metaspace{[]byte(c.Replacement), cmp.Or(c.PrependScheme, "always")}
	switch {
	case utf8.RuneCount(m.marker) != 1:
		return fmt.Errorf("its replacement must be one character, not %q", m.marker)
	case m.scheme != "always" && m.scheme != "first" && m.scheme != "never":
		return fmt.Errorf("the prepend_scheme %q is not supported", m.scheme)
	case c.AddPrefixSpace != nil && !*c.AddPrefixSpace && m.scheme != "never":
		return errors.New(`add_prefix_space is false, so prepend_scheme must be "never"`)
	}
	p.needsLead = p.needsLead || m.scheme == "first"
	if c.Split != nil && !*c.Split {
		p.steps = append(p.steps, step{rewrite: m.rewrite})
		return nil
	}
	if m.scheme == "first" { // Where a word stands cannot be left to the deferred steps.
		p.steps = append(p.steps, step{rewrite: m.prepend})
		m.scheme = "never"
	}
	// Every part but the first starts with a space, so no marker is prepended to those.
	if !p.dropsSpaces() {
		p.steps = append(p.steps, step{cut: cutBeforeSpaces})
	}
	p.deferred = []step{{rewrite: m.rewrite}, {cut: m.cut}}
	return nil
}

// dropsSpaces reports whether the last step leaves no space in any word.
func (p *PreTokenizer) dropsSpaces() bool {
	return len(p.steps) > 0 && p.steps[len(p.steps)-1].dropsSpaces
}

func (m metaspace) appendPrefix(dst, word []byte, inLead bool) []byte {
	if (m.scheme == "always" || m.scheme == "first" && inLead) && word[0] != ' ' && !bytes.HasPrefix(word, m.marker) {
		return append(dst, m.marker...)
	}
	return dst
}

func (m metaspace) prepend(dst, word []byte, inLead bool) []byte {
	return append(m.appendPrefix(dst, word, inLead), word...)
}

func (m metaspace) rewrite(dst, word []byte, inLead bool) []byte {
	dst = m.appendPrefix(dst, word, inLead)
	for _, c := range word {
		if c == ' ' {
			dst = append(dst, m.marker...)
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// cut starts a word at each marker.
func (m metaspace) cut(out *Words, start, end int, _ *Scratch) {
	for {
		next := bytes.Index(out.Text[start+1:end], m.marker)
		if next < 0 {
			out.add(start, end)
			return
		}
		out.add(start, start+1+next)
		start += 1 + next
	}
}

var space = ascii.NewSet(func(r rune) bool { return r == ' ' })

func cutBeforeSpaces(out *Words, start, end int, s *Scratch) {
	masks, first := s.newMasks(end-start, 1), len(out.Ends)
	space.Masks(masks, out.Text[start:end])
	masks[0] &^= 1
	out.Ends = append(appendPlaces(out.Ends, masks, start), int32(end))
	out.fillStarts(first, start)
}
