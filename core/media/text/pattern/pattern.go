// Package pattern splits text as the regular expressions of well-known tokenizers do, without a regex engine.
package pattern

import (
	"unicode"
	"unicode/utf8"
)

// A Pattern is one regular expression. The zero value is none.
type Pattern uint8

// The patterns that a tokenizer can ask for without spelling them out.
const (
	GPT2   Pattern = 1 + iota // ByteLevel's own.
	Digit                     // Digits with individual_digits.
	Digits                    // Digits without.
)

// Recognize returns the pattern that a regular expression spells.
func Recognize(regex string) (Pattern, bool) {
	if regex == `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+` {
		return GPT2, true
	}
	return 0, false
}

// AppendEnds appends the end of each piece of a text, plus base. A piece is a match, or what lies between two.
func (p Pattern) AppendEnds(ends []int32, text []byte, base int) []int32 {
	for at := 0; at < len(text); {
		at, _ = p.Piece(text, at)
		ends = append(ends, int32(base+at))
	}
	return ends
}

// Piece returns the end of the piece that starts at an offset, and whether it is a match.
func (p Pattern) Piece(text []byte, at int) (end int, matched bool) {
	class, size := classAt(text, at)
	if p != GPT2 {
		if class == 'N' && p == Digit {
			return at + size, true
		}
		for at < len(text) {
			next, size := classAt(text, at)
			if (next == 'N') != (class == 'N') {
				break
			}
			at += size
		}
		return at, class == 'N'
	}
	for _, s := range []string{"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"} {
		if len(text)-at >= len(s) && string(text[at:at+len(s)]) == s {
			return at + len(s), true
		}
	}
	end = at
	if text[at] == ' ' && at+1 < len(text) {
		class, _ = classAt(text, at+1)
		end++
	}
	last := at
	for end < len(text) {
		next, size := classAt(text, end)
		if next != class {
			break
		}
		last, end = end, end+size
	}
	if class == 's' && end < len(text) && last > at {
		end = last
	}
	return end, true
}

func classAt(text []byte, at int) (byte, int) {
	r, size := utf8.DecodeRune(text[at:])
	switch {
	case unicode.IsLetter(r):
		return 'L', size
	case unicode.IsNumber(r):
		return 'N', size
	case unicode.IsSpace(r):
		return 's', size
	}
	return 0, size
}
