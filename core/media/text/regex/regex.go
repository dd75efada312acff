// Package regex searches for the patterns of tokenizer.json, as Oniguruma would, but in linear time.
//
// It takes the syntax that tokenizers are known to use, and refuses the rest by name. Go's regexp would not do: it has
// no lookahead, its classes follow another Unicode, and its time to find all matches can be quadratic.
package regex

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"
)

// A Pattern is the JSON of a string or a regular expression.
type Pattern struct{ String, Regex *string }

// A Regex is a compiled pattern. No match of it is empty.
type Regex struct {
	prefix  []byte        // Every match starts with this.
	program []instruction // It is nil if the prefix is the whole pattern.
	forks   int           // The number of forks in the program.
	starts  [256]bool     // The bytes with which a match may start.
}

// Literal returns the pattern that matches a string, which must not be empty.
func Literal(s string) *Regex { return &Regex{prefix: []byte(s)} }

// Compile compiles the pattern, or says what in it is not supported.
func (p Pattern) Compile() (*Regex, error) {
	switch {
	case (p.String == nil) == (p.Regex == nil):
		return nil, errors.New(`the pattern must have either "String" or "Regex"`)
	case p.Regex != nil:
		re, err := compile(*p.Regex)
		if err != nil {
			return nil, fmt.Errorf("in the regular expression %#.300q, %w", *p.Regex, err)
		}
		return re, nil
	case *p.String == "":
		return nil, errors.New("an empty pattern is not supported")
	}
	return Literal(*p.String), nil
}

// A Searcher finds the matches in one text after another. Its zero value is ready for Reset.
//
// It backtracks, and notes each fork that it takes at each place. Whether a path from there matches does not depend on
// where the attempt began, so no fork is ever tried twice at one place, even by later attempts.
type Searcher struct {
	re    *Regex
	text  []byte
	at    int      // Where the search goes on.
	base  int      // The place of the first row of taken.
	taken []uint64 // A row of bits for each place, with one for each fork.
	stack []thread
}

// A thread is the second choice of a fork.
type thread struct{ pc, at int32 }

// Bytes returns the memory that the searcher holds.
func (s *Searcher) Bytes() int { return 8 * (cap(s.taken) + cap(s.stack)) }

// Reset starts a search of a text that is shorter than 2 GiB.
func (s *Searcher) Reset(re *Regex, text []byte) {
	s.re, s.text, s.at, s.base, s.taken = re, text, 0, 0, s.taken[:0]
}

// Next returns the next match. When there is none, start and end are both the text's length.
func (s *Searcher) Next() (start, end int) {
	re, text := s.re, s.text
	for start = s.at; start < len(text); start++ {
		if len(re.prefix) > 0 {
			skipped := bytes.Index(text[start:], re.prefix)
			if skipped < 0 {
				break
			}
			start += skipped
		} else if !re.starts[text[start]] {
			continue
		}
		if end = start + len(re.prefix); re.program != nil {
			end = s.attempt(start)
		}
		if end > start {
			s.at = end
			return start, end
		}
	}
	s.text, s.at = nil, 0
	return len(text), len(text)
}

// attempt returns the end of the match that begins at start, or 0.
func (s *Searcher) attempt(start int) int {
	program, text, row := s.re.program, s.text, (s.re.forks+63)/64
	if (start-s.base+2)*row >= len(s.taken) { // Next to nothing is known of what lies ahead.
		s.base, s.taken = start, s.taken[:0]
	}
	s.stack = append(s.stack[:0], thread{0, int32(start)})
	for len(s.stack) > 0 {
		top := s.stack[len(s.stack)-1]
		s.stack = s.stack[:len(s.stack)-1]
		for pc, at, alive := int(top.pc), int(top.at), true; alive; pc++ {
			switch in := &program[pc]; in.op {
			case opChar:
				r, size := utf8.DecodeRune(text[at:])
				alive = size > 0 && in.class.has(r)
				at += size
			case opAssert:
				alive = in.holds(text, at)
			case opJump:
				pc += in.offset - 1
			case opFork, opLazyFork:
				word, bit := (at-s.base)*row+in.fork/64, uint64(1)<<(in.fork%64)
				for word >= len(s.taken) {
					s.taken = append(s.taken, 0)
				}
				if alive = s.taken[word]&bit == 0; alive {
					s.taken[word] |= bit
					later := pc + in.offset
					if in.op == opLazyFork {
						pc, later = later-1, pc+1
					}
					s.stack = append(s.stack, thread{int32(later), int32(at)})
				}
			case opMatch:
				// The forks that led here did not fail, and the next attempt may meet those at this place.
				from := min((at-s.base)*row, len(s.taken))
				clear(s.taken[from:min(from+row, len(s.taken))])
				return at
			}
		}
	}
	return 0
}
