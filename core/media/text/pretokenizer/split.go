package pretokenizer

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"headrace/core/media/text/chars"
	"headrace/core/media/text/pattern"
	"headrace/core/media/text/regex"
)

// A behavior says what becomes of a delimiter.
type behavior string

const (
	removed            behavior = "Removed"
	isolated           behavior = "Isolated"
	mergedWithPrevious behavior = "MergedWithPrevious"
	mergedWithNext     behavior = "MergedWithNext"
	contiguous         behavior = "Contiguous"
)

func (b behavior) check() error {
	switch b {
	case removed, isolated, mergedWithPrevious, mergedWithNext, contiguous:
		return nil
	}
	return fmt.Errorf("the behavior %q is not supported", b)
}

// joins reports whether two neighbouring pieces are one word, given which of them are delimiters.
func (b behavior) joins(first, second bool) bool {
	switch b {
	case mergedWithPrevious:
		return !first && second
	case mergedWithNext:
		return first && !second
	}
	return b == contiguous && first == second
}

// A finder returns the first match from a place on, or the text's length twice. It is called with 0, and then with the
// end of each match.
type finder func(text []byte, from int, s *Scratch) (start, end int)

func searchFor(re *regex.Regex) finder {
	return func(text []byte, from int, s *Scratch) (start, end int) {
		if from == 0 {
			s.searcher.Reset(re, text)
		}
		return s.searcher.Next()
	}
}

// cutAtMatches cuts a word into matches and what lies between them. The matches are the delimiters, unless invert is
// true.
func cutAtMatches(find finder, b behavior, invert bool) step {
	return cutEach(func(out *Words, base, end int, s *Scratch) {
		text, at, wasDelimiter := out.Text[base:end], 0, false
		piece := func(end int, isDelimiter bool) {
			switch {
			case end == at:
				return
			case at > 0 && b.joins(wasDelimiter, isDelimiter):
				out.Ends[len(out.Ends)-1] = int32(base + end)
			case !isDelimiter || b != removed:
				out.add(base+at, base+end)
			}
			at, wasDelimiter = end, isDelimiter
		}
		for at < len(text) {
			start, end := find(text, at, s)
			piece(start, invert)
			piece(end, !invert)
		}
	})
}

// cutByPattern isolates the matches of a pattern that has a splitter of its own.
func cutByPattern(p pattern.Pattern) step {
	return cutEach(func(out *Words, start, end int, _ *Scratch) {
		first := len(out.Ends)
		out.Ends = p.AppendEnds(out.Ends, out.Text[start:end], start)
		out.fillStarts(first, start)
	})
}

// fillStarts gives the starts of the words from the first on, which follow each other without a gap.
func (w *Words) fillStarts(first, start int) {
	w.Starts = append(append(w.Starts, int32(start)), w.Ends[first:len(w.Ends)-1]...)
}

func (c *config) split() (step, error) {
	if err := c.Behavior.check(); err != nil {
		return nil, err
	}
	if c.Pattern.Regex != nil {
		known, ok := pattern.Recognize(*c.Pattern.Regex)
		if ok && (c.Behavior == isolated || c.Behavior == removed && c.Invert && known.Tiles()) {
			return cutByPattern(known), nil
		}
	}
	re, err := c.Pattern.Compile()
	return cutAtMatches(searchFor(re), c.Behavior, c.Invert), err
}

func cutAtPunctuation(b behavior) (step, error) {
	punctuation := chars.Punctuation()
	if b == isolated || b == contiguous {
		return cutByClass(nil, punctuation, b == isolated), nil
	}
	return cutAtMatches(func(text []byte, from int, _ *Scratch) (start, end int) {
		skipped := bytes.IndexFunc(text[from:], punctuation.Has)
		if skipped < 0 {
			return len(text), len(text)
		}
		_, size := utf8.DecodeRune(text[from+skipped:])
		return from + skipped, from + skipped + size
	}, b, false), b.check()
}

// cutToLength cuts after every so many characters.
func cutToLength(length int) (step, error) {
	if length < 1 {
		return nil, fmt.Errorf("its length must be at least 1, not %d", length)
	}
	return cutAtMatches(func(text []byte, from int, _ *Scratch) (start, end int) {
		end = from
		for n := 0; n < length && end < len(text); n++ {
			_, size := utf8.DecodeRune(text[end:])
			end += size
		}
		return from, end
	}, isolated, false), nil
}
