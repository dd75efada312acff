package tokenizer

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"headrace/core/media/text/pattern"
)

// A cutFinder finds cuts: places in a text at which a word surely ends, and across which no step looks. The two sides
// can then be encoded as texts of their own.
//
// A cut lies before a space that is between two small letters. Whether that is so for a tokenizer is decided once, from
// the types of its steps and by trying each letter. Otherwise, the only cuts are the two ends of the text.
type cutFinder struct{ usable func() bool }

// isCutLetter is true of the small letters of the Latin, Greek, Cyrillic and Armenian alphabets.
func isCutLetter(r rune) bool { return r < endOfCutLetters && unicode.IsLower(r) }

const endOfCutLetters = 0x590

func isCut(text []byte, space int) bool {
	before, _ := utf8.DecodeLastRune(text[:space])
	after, _ := utf8.DecodeRune(text[space+1:])
	return isCutLetter(before) && isCutLetter(after)
}

// after returns the first cut at or after a place.
func (f cutFinder) after(text []byte, at int) int {
	for ; at < len(text) && f.usable(); at++ {
		offset := bytes.IndexByte(text[at:], ' ')
		if offset < 0 {
			break
		}
		if at += offset; isCut(text, at) {
			return at
		}
	}
	return len(text)
}

// before returns the last cut before a place.
func (f cutFinder) before(text []byte, at int) int {
	for at > 0 && f.usable() {
		if at = bytes.LastIndexByte(text[:at], ' '); at > 0 && isCut(text, at) {
			return at
		}
	}
	return 0
}

// allowsCuts reports whether the tokenizer's ids can be found part by part.
func (t *Tokenizer) allowsCuts() bool {
	for _, token := range t.added {
		for _, spelling := range []string{token.Content, t.normalize(token.Content)} {
			last, _ := utf8.DecodeLastRuneInString(spelling)
			spansCut := strings.Contains(spelling, " ") && strings.TrimSpace(spelling) != ""
			takesSpace := token.RStrip && unicode.In(last, unicode.L, unicode.M)
			if spansCut || takesSpace {
				return false
			}
		}
	}
	if slices.ContainsFunc(slices.Concat(t.normalizerSteps, t.preTokenizerSteps), looksAcrossCuts) {
		return false
	}
	e := t.newEncoder()
	defer e.cache.Release()
	for r := range rune(endOfCutLetters) {
		if !isCutLetter(r) {
			continue
		}
		left, right := string(r), " "+string(r)
		if parts := slices.Concat(e.wordsOf(left), e.wordsOf(right)); len(parts) < 2 || !slices.Equal(parts, e.wordsOf(left+right)) {
			return false
		}
	}
	return true
}

// looksAcrossCuts is true of a step unless it is known not to.
func looksAcrossCuts(s step) bool {
	switch s.Type {
	case "BertNormalizer", "Lowercase", "NFC", "NFD", "NFKC", "NFKD", "Nmt", "Precompiled", "Strip", "StripAccents":
		return false
	case "BertPreTokenizer", "ByteLevel", "Digits", "Metaspace", "Punctuation", "Whitespace", "WhitespaceSplit":
		return false
	case "Replace":
		quotes := s.Pattern.String != "" && strings.Trim(s.Pattern.String, "`'\"") == ""
		return !quotes && s.Pattern.Regex != " {2,}"
	case "Split":
		_, known := isolatingPattern(s)
		return !known
	}
	return true
}

// isolatingPattern returns the well-known pattern whose matches a step makes words of.
func isolatingPattern(s step) (pattern.Pattern, bool) {
	switch {
	case s.Type == "Digits" && s.IndividualDigits:
		return pattern.Digit, true
	case s.Type == "Digits":
		return pattern.Digits, true
	case s.Type == "Split" && s.Behavior == "Isolated":
		return pattern.Recognize(s.Pattern.Regex)
	}
	return 0, false
}
