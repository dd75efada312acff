package coco

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"strconv"

	"headrace/arrowio/formats/text"
)

const (
	windowBytes = 256 << 10
	// longestWord is the most bytes that a number may have. A float64 is written in 24.
	longestWord = 512
	mostDepth   = 256
)

// A lexer walks one JSON document through a window, so that the document is never in memory. Its first error stays, and
// every method then returns at once, with nothing.
type lexer struct {
	in     *text.Input
	data   []byte // The window.
	at     int    // In data.
	ended  error  // Why the window cannot grow.
	offset int64  // Of data.
	sum    uint32 // Of the text before data.
	err    error
}

// need moves the window until it has n bytes from at on, or ends with the file.
func (l *lexer) need(n int) {
	if len(l.data)-l.at < n && l.ended == nil {
		l.slide(n)
	}
}

func (l *lexer) slide(n int) {
	l.sum = crc32.Update(l.sum, crc32.IEEETable, l.data[:l.at])
	l.in.Discard(l.at)
	l.offset, l.at = l.offset+int64(l.at), 0
	if l.data, l.ended = l.in.Peek(max(n, windowBytes)); l.ended != nil && !errors.Is(l.ended, io.EOF) {
		l.stop(l.ended)
	}
}

func (l *lexer) stop(err error) {
	if l.err == nil {
		l.err, l.ended, l.data, l.at = err, err, nil, 0
	}
}

func (l *lexer) failf(format string, args ...any) {
	line := l.in.Line() + int64(bytes.Count(l.data[:l.at], []byte{l.in.Newline}))
	l.stop(fmt.Errorf("line %d, byte %d: %s", line, l.offset+int64(l.at)+1, fmt.Sprintf(format, args...)))
}

func (l *lexer) expected(what string) {
	if l.peek(); l.at == len(l.data) {
		l.failf("the JSON ends where %s should follow. The file is cut short; copy or export it again", what)
	} else {
		l.failf("the JSON has %s, where %s should be. Correct it, or export the file again", text.Quote(l.data[l.at:]), what)
	}
}

// peek passes over white space, and returns the next byte, or 0 at the end.
func (l *lexer) peek() byte {
	if l.at < len(l.data) && l.data[l.at] > ' ' {
		return l.data[l.at]
	}
	for l.need(1); l.at < len(l.data); l.need(1) {
		if c := l.data[l.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
		l.at++
	}
	return 0
}

// take passes over c, if that comes next.
func (l *lexer) take(c byte) bool {
	found := l.peek() == c
	if found {
		l.at++
	}
	return found
}

// null passes over a null, if that comes next.
func (l *lexer) null() bool { return l.peek() == 'n' && l.word("null") }

func (l *lexer) word(word string) bool {
	l.need(len(word))
	found := bytes.HasPrefix(l.data[l.at:], []byte(word))
	if found {
		l.at += len(word)
	}
	return found
}

// array calls item at each item of an array, for it to pass over. A null is an empty array.
func (l *lexer) array(item func()) {
	if !l.null() {
		l.sequence('[', ']', "a list", item)
	}
}

// object calls member at the value of each member of an object, for it to pass over.
func (l *lexer) object(member func(name []byte)) {
	var name []byte // The window may move before the colon.
	l.sequence('{', '}', "an object", func() {
		if name = append(name[:0], l.text()...); !l.take(':') {
			l.expected("a colon")
		}
		member(name)
	})
}

func (l *lexer) sequence(opening, closing byte, what string, item func()) {
	if !l.take(opening) {
		l.expected(what)
	} else if l.take(closing) {
		return
	}
	for l.err == nil {
		if item(); l.take(',') {
			continue
		} else if !l.take(closing) {
			l.expected("a comma or " + string(closing))
		}
		return
	}
}

// quoted passes over a string, and returns it with its quotes and escapes. That is valid until the next call.
func (l *lexer) quoted() []byte {
	if l.peek() != '"' {
		l.expected("a string")
		return nil
	}
	for end := 1; ; {
		rest := l.data[l.at:]
		next := bytes.IndexByte(rest[end:], '"')
		if next >= 0 {
			end += next + 1
			if slashes := end - 1 - len(bytes.TrimRight(rest[:end-1], `\`)); slashes%2 == 0 {
				l.at += end
				return rest[:end]
			}
			continue
		}
		if end = len(rest); l.ended != nil || end > l.in.Longest() {
			l.failf("a string has no closing quote. The file may be cut short; copy or export it again")
			return nil
		}
		if l.slide(2 * end); l.err != nil {
			return nil
		}
	}
}

// text returns a string's value, which is valid until the next call.
func (l *lexer) text() []byte {
	quoted := l.quoted()
	switch {
	case quoted == nil:
		return nil
	case !l.in.Valid(quoted):
		l.failf("a string %s", l.in.Invalid(quoted))
		return nil
	case bytes.IndexByte(quoted, '\\') < 0:
		return quoted[1 : len(quoted)-1]
	}
	var value string
	if json.Unmarshal(quoted, &value) != nil {
		l.failf(`the string %s has an invalid escape or a raw line end. Write \\ for a backslash`, text.Quote(quoted))
	}
	return []byte(value)
}

var tens = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// number reads a number. Some tools quote theirs, or write a flag as a boolean. A null is NaN.
func (l *lexer) number() float64 {
	if l.peek() == '"' {
		value, err := strconv.ParseFloat(string(l.text()), 64)
		if err != nil {
			l.failf("a string stands where a number should be. Correct it, or export the file again")
		}
		return value
	}
	// Nearly all are short decimals, for which one division is exact.
	l.need(longestWord)
	rest := l.data[l.at:]
	digits, point, end := 0, -1, 0
	for ; end < len(rest) && end < len(tens); end++ {
		if c := rest[end]; c-'0' <= 9 {
			digits = digits*10 + int(c-'0')
		} else if c == '.' && point < 0 && end > 0 {
			point = end
		} else if endsWord(c) && end > point+1 {
			if l.at += end; point < 0 {
				return float64(digits)
			}
			return float64(digits) / tens[end-point-1]
		} else {
			break
		}
	}
	return l.otherNumber()
}

func endsWord(c byte) bool { return c == ',' || c == ']' || c == '}' || c <= ' ' }

// nextWord returns what comes next, up to a space or punctuation.
func (l *lexer) nextWord() []byte {
	l.need(longestWord)
	end := l.at
	for end < min(len(l.data), l.at+longestWord) && !endsWord(l.data[end]) {
		end++
	}
	return l.data[l.at:end]
}

func (l *lexer) otherNumber() (value float64) {
	var err error
	word := l.nextWord()
	switch string(word) {
	case "null":
		value = math.NaN()
	case "true":
		value = 1
	case "false":
	default:
		value, err = strconv.ParseFloat(string(word), 64)
	}
	if err != nil {
		l.expected("a number")
	} else {
		l.at += len(word)
	}
	return value
}

// numbers appends the items of a list of numbers.
func (l *lexer) numbers(to []float64) []float64 {
	l.array(func() { to = append(to, l.number()) })
	return to
}

// skip passes over any value.
func (l *lexer) skip(depth int) {
	switch c := l.peek(); {
	case depth > mostDepth:
		l.failf("the JSON is nested more than %d deep, which COCO's never is", mostDepth)
	case c == '"':
		l.quoted()
	case c == '[':
		l.array(func() { l.skip(depth + 1) })
	case c == '{':
		l.object(func([]byte) { l.skip(depth + 1) })
	default:
		l.number()
	}
}

// finish checks that nothing follows the document, and returns a checksum of all the text.
func (l *lexer) finish() uint32 {
	if l.peek(); l.at < len(l.data) {
		l.expected("the file's end")
	}
	return crc32.Update(l.sum, crc32.IEEETable, l.data)
}
