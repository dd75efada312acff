package jsonl

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"

	"headrace/arrowio/formats/text"
	"headrace/arrowio/formats/textvalue"
)

// A lexer walks the lines of a piece. Its methods take the place where a token starts and return
// where it ends, or 0 once they have set err. No token matches the LF that ends a line.
type lexer struct {
	data       []byte
	start, end int // Of the line. data[end] is its LF.
	maxDepth   int
	document   bool  // The "line" is one document, which may hold LFs, and data[end] is 0.
	inArray    bool  // The same holds for each item of an array.
	startLine  int64 // The number of the line that start is on.
	err        error
	scratch    []byte
}

// eachRecord calls f with the line that each record of a piece starts on, and where its value starts.
func (l *lexer) eachRecord(p *text.Piece, f func(line int64, i int)) {
	if l.inArray {
		l.eachItem(p, f)
	} else {
		l.eachLine(p, f)
	}
}

// eachLine calls f for each line that is not blank.
func (l *lexer) eachLine(p *text.Piece, f func(line int64, i int)) {
	if l.data, l.end = p.Data, -1; p.Newline == '\r' {
		for i, c := range l.data {
			if c == '\r' {
				l.data[i] = '\n'
			}
		}
	}
	for line := p.Line; l.end+1 < len(l.data); line++ {
		l.start = l.end + 1
		l.end = l.start + bytes.IndexByte(l.data[l.start:], '\n')
		i := l.start
		if l.data[i] != '{' {
			// Files that were joined with cat each bring their byte order mark.
			i = l.space(l.end - len(bytes.TrimPrefix(l.data[i:l.end], []byte("\ufeff"))))
		}
		if i < l.end {
			l.startLine = line
			f(line, i)
		}
	}
	l.data = nil
}

func (l *lexer) space(i int) int {
	for c := l.data[i]; c <= ' ' && (c == ' ' || c == '\t' || c == '\r' || c == '\n' && i < l.end); c = l.data[i] {
		i++
	}
	return i
}

func (l *lexer) fail(format string, args ...any) int {
	l.err = fmt.Errorf(format, args...)
	return 0
}

func (l *lexer) expected(i int, what string) int {
	switch {
	case l.inArray && i >= l.end:
		return l.fail("the record ends where %s should follow. Correct it, or remove it", what)
	case l.inArray:
		return l.fail("the JSON has %s where %s should be. Correct the record, or remove it", text.Quote(firstLine(l.data[i:l.end])), what)
	case l.document && i >= l.end:
		return l.fail("the JSON ends where %s should follow. It may be cut short", what)
	case l.document:
		return l.fail("the JSON has %s at byte %d, where %s should be. Correct it", text.Quote(bytes.TrimSpace(l.data[i:l.end])), i+1, what)
	case i >= l.end:
		return l.fail("the JSON ends where %s should follow. Each object must be whole and on one line: "+
			"the file may be cut short, or indented (`jq -c .` undoes that, and read_json reads an array that is one of its fields)", what)
	}
	return l.fail("the JSON has %s at byte %d, where %s should be. Correct the line, or remove it",
		text.Quote(bytes.TrimSpace(l.data[i:l.end])), i-l.start+1, what)
}

// whole checks that a line holds one object, which walk passes over.
func (l *lexer) whole(i int, walk func(int) int) bool {
	if separator := l.data[l.end]; l.inArray {
		l.data[l.end] = 0 // So that no token matches it.
		defer func() { l.data[l.end] = separator }()
	}
	if l.data[i] != '{' {
		l.expected(i, "an object")
	} else if i = walk(i); i != 0 {
		if i = l.space(i); i == l.end {
			return true
		}
		if l.inArray {
			l.expected(i, "a comma or ]")
		} else {
			l.expected(i, "the line's end")
		}
	}
	return false
}

// text appends the string whose quote is at i. Halves of surrogate pairs come out as invalid UTF-8,
// and set lone.
func (l *lexer) text(i int, to []byte) (_ []byte, end int, lone bool) {
	data := l.data[:l.end]
	i++
	// A short string is not worth the call of a vectorised search.
	for at := i; at < i+24; at += 8 {
		word := textvalue.Word(data, at)
		if found := textvalue.Matches(word, '"'*textvalue.Ones) | textvalue.Matches(word, '\\'*textvalue.Ones); found != 0 {
			if at += bits.TrailingZeros64(found) >> 3; at < len(data) && data[at] == '"' {
				return append(to, data[i:at]...), at + 1, false
			}
			break
		}
	}
	for quote := -1; ; {
		if quote < i {
			if quote = i + bytes.IndexByte(data[i:], '"'); quote < i {
				return to, l.expected(l.end, "a closing quote"), lone
			}
		}
		plain := 0
		if data[i] != '\\' {
			if plain = bytes.IndexByte(data[i:quote], '\\'); plain < 0 {
				return append(to, data[i:quote]...), quote + 1, lone
			}
			to, i = append(to, data[i:i+plain]...), i+plain
		}
		if c := unescaped[data[i+1]]; c != 0 {
			to, i = unescapeRun(append(to, c), data, i+2)
			continue
		}
		r := codeUnit(data[i:])
		if r < 0 {
			return to, l.expected(i, "a valid escape"), lone
		}
		if i += 6; !utf16.IsSurrogate(r) {
			to = utf8.AppendRune(to, r)
		} else if pair := utf16.DecodeRune(r, codeUnit(data[i:])); pair != utf8.RuneError {
			to, i = utf8.AppendRune(to, pair), i+6
		} else {
			to, lone = append(to, 0xed, 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f), true
		}
		to, i = unescapeRun(to, data, i)
	}
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// codeUnit returns the value of the \u escape that data starts with, or -1.
func codeUnit(data []byte) rune {
	var unit [2]byte
	if len(data) < 6 || data[0] != '\\' || data[1] != 'u' {
		return -1
	} else if _, err := hex.Decode(unit[:], data[2:6]); err != nil {
		return -1
	}
	return rune(unit[0])<<8 | rune(unit[1])
}

// skipText passes over a string, without checking its escapes.
func (l *lexer) skipText(i int) int {
	for {
		next := bytes.IndexByte(l.data[i+1:l.end], '"')
		if next < 0 {
			return l.expected(l.end, "a closing quote")
		}
		i += 1 + next
		before := i - 1
		for l.data[before] == '\\' {
			before--
		}
		if (i-before)%2 == 1 {
			return i + 1
		}
	}
}

func (l *lexer) digits(i int) int {
	for l.data[i]-'0' <= 9 {
		i++
	}
	return i
}

// word passes over a number, a boolean or null. NaN and Infinity count, since Python writes them.
func (l *lexer) word(start int) int {
	i := start
	if l.data[i] == '-' {
		i++
	}
	end := l.digits(i)
	if end == i {
		for _, word := range [...]string{"null", "true", "false", "NaN", "Infinity", "-Infinity"} {
			if end = start + len(word); string(l.data[start:end]) == word {
				return end
			}
		}
		return l.expected(start, "a value")
	}
	valid := l.data[i] != '0' || end == i+1
	if l.data[end] == '.' {
		i, end = end+1, l.digits(end+1)
		valid = valid && end > i
	}
	if l.data[end]|0x20 == 'e' {
		if i = end + 1; l.data[i] == '+' || l.data[i] == '-' {
			i++
		}
		end = l.digits(i)
	}
	if !valid || end == i {
		return l.expected(start, "a value")
	}
	return end
}

// member moves from after an object's opening brace, or after one of its values, to the next value.
// The name is valid until the next call. At the object's end, more is false.
func (l *lexer) member(i int, first bool) (name []byte, next int, more bool) {
	if i, more = l.item(i, first, '}'); !more {
		return nil, i, false
	}
	if l.data[i] != '"' {
		return nil, l.expected(i, "a name in double quotes"), false
	}
	if l.scratch, i, _ = l.text(i, l.scratch[:0]); i == 0 {
		return nil, 0, false
	}
	if i = l.space(i); l.data[i] != ':' {
		return nil, l.expected(i, "a colon"), false
	}
	return l.scratch, l.space(i + 1), true
}

// item is member for an array.
func (l *lexer) item(i int, first bool, closing byte) (next int, more bool) {
	switch i = l.space(i); {
	case l.data[i] == closing:
		return i + 1, false
	case first:
		return i, true
	case l.data[i] == ',':
		return l.space(i + 1), true
	}
	return l.expected(i, "a comma or "+string(closing)), false
}

// skip passes over any value that lies inside depth objects and arrays.
func (l *lexer) skip(i, depth int) int {
	i = l.space(i)
	opening := l.data[i]
	switch {
	case opening == '"':
		return l.skipText(i)
	case opening != '{' && opening != '[':
		return l.word(i)
	case depth >= l.maxDepth:
		return l.fail("the JSON is nested more than %d deep. Raise max_depth if it is meant to be", l.maxDepth)
	}
	i++
	for first, more := true, false; i != 0; first = false {
		if opening == '{' {
			_, i, more = l.member(i, first)
		} else {
			i, more = l.item(i, first, ']')
		}
		if !more {
			break
		}
		i = l.skip(i, depth+1)
	}
	return i
}
