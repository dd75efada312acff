package bpe

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// A scanner walks the JSON of a model. Package encoding/json takes longer over a vocabulary and its merges than
// encoding 30 MB of text does, so it is given only the small values. After an error, every method does nothing.
type scanner struct {
	data []byte
	at   int
	err  error
}

func (s *scanner) fail(format string, args ...any) {
	if s.at = len(s.data); s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
}

func (s *scanner) expected(what string) {
	s.fail("it has %q where %s should be", s.data[s.at:min(s.at+20, len(s.data))], what)
}

// peek returns the first byte of the next token, or 0.
func (s *scanner) peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) need(c byte) {
	if !s.take(c) {
		s.expected(string(c))
	}
}

// each calls item for each member of an object or an array.
func (s *scanner) each(opening, closing byte, item func()) {
	if s.need(opening); s.take(closing) {
		return
	}
	for more := s.err == nil; more; more = s.take(',') {
		item()
	}
	s.need(closing)
}

func (s *scanner) name() []byte {
	name := s.text()
	s.need(':')
	return name
}

func (s *scanner) text() []byte {
	s.need('"')
	start, escaped := s.at, false
	for i := start; i < len(s.data); i++ {
		switch s.data[i] {
		case '\\':
			escaped = true
			i++
		case '"':
			if s.at = i + 1; !escaped {
				return s.data[start:i]
			}
			var text string
			if err := json.Unmarshal(s.data[start-1:s.at], &text); err != nil {
				s.fail("%w", err)
			}
			return []byte(text)
		}
	}
	s.fail("a string has no end")
	return nil
}

// id reads a whole number, and returns the largest id plus one for any that is larger.
func (s *scanner) id() (id int32) {
	if s.peek()-'0' > 9 {
		s.expected("an id")
	}
	for ; s.at < len(s.data) && s.data[s.at]-'0' <= 9; s.at++ {
		id = min(id*10+int32(s.data[s.at]-'0'), largestID+1)
	}
	return id
}

// decode reads any value.
func (s *scanner) decode(into any) {
	d := json.NewDecoder(bytes.NewReader(s.data[s.at:]))
	if err := d.Decode(into); err != nil {
		s.fail("%w", err)
		return
	}
	s.at += int(d.InputOffset())
}
