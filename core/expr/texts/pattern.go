package texts

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

// unicodeClasses has the members of \d, \s and \w in Unicode's standard for regular expressions. Go's own are ASCII.
var unicodeClasses = map[byte]string{
	'd': `\p{Nd}`,
	's': `\t-\r\x{85}\p{Z}`,
	'w': `\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc}\x{200C}\x{200D}\x{24B6}-\x{24E9}\x{1F130}-\x{1F149}\x{1F150}-\x{1F169}\x{1F170}-\x{1F189}`,
}

// compilePattern compiles RE2's syntax, with classes that cover all of Unicode. A search takes linear time.
func compilePattern(pattern string) (*regexp.Regexp, error) {
	var compiled *regexp.Regexp
	_, err := syntax.Parse(pattern, syntax.Perl)
	if err == nil {
		var widened string
		if widened, err = widenClasses(pattern); err == nil {
			compiled, err = regexp.Compile(widened)
		}
	}
	if bad := (*syntax.Error)(nil); errors.As(err, &bad) {
		err = fmt.Errorf("%s at %#.40q; the syntax is RE2's, which has no lookaround or backreferences", bad.Code, bad.Expr)
	}
	if err != nil {
		return nil, fmt.Errorf("the pattern %#.100q cannot be used: %w", pattern, err)
	}
	return compiled, nil
}

var (
	classOpening = regexp.MustCompile(`^\[\^?\]?`) // A ] that comes first is a member.
	namedClass   = regexp.MustCompile(`^\[:\^?[a-z]+:\]`)
)

// widenClasses spells out \d, \s, \w and their opposites in a valid pattern.
func widenClasses(pattern string) (string, error) {
	var out strings.Builder
	for inClass := false; pattern != ""; {
		token := pattern[:1]
		switch {
		case strings.HasPrefix(pattern, `\Q`):
			quoted, _, _ := strings.Cut(pattern, `\E`)
			token = pattern[:min(len(quoted)+2, len(pattern))]
		case token == `\`:
			token = pattern[:min(2, len(pattern))]
		case token == "[" && inClass:
			token = pattern[:max(len(namedClass.FindString(pattern)), 1)]
		case token == "[":
			token, inClass = classOpening.FindString(pattern), true
		case token == "]":
			inClass = false
		}
		pattern = pattern[len(token):]
		switch token {
		case `\b`, `\B`:
			return "", fmt.Errorf(`%s would take a letter such as é for the end of a word; write (?:^|\W) before a word and (?:\W|$) after it`, token)
		case `\d`, `\s`, `\w`:
			token = bracketed(unicodeClasses[token[1]], inClass)
		case `\D`, `\S`, `\W`:
			token = bracketed(allBut(unicodeClasses[token[1]+'a'-'A']), inClass)
		}
		if out.WriteString(token); out.Len() > longestPattern {
			return "", errors.New("it is too long; split it, and join the results with |")
		}
	}
	return out.String(), nil
}

const longestPattern = 4 << 20

// bracketed returns a class, or some members of one. Those end in a class, so that a hyphen after them makes no range.
func bracketed(members string, inClass bool) string {
	if inClass {
		return members + `\P{Any}`
	}
	return "[" + members + "]"
}

// allBut returns the ranges that lie outside a class.
func allBut(members string) string {
	class, _ := syntax.Parse("[^"+members+"]", syntax.Perl) // It is one of unicodeClasses.
	var ranges []byte
	for i := 0; i < len(class.Rune); i += 2 {
		ranges = fmt.Appendf(ranges, `\x{%x}-\x{%x}`, class.Rune[i], class.Rune[i+1])
	}
	return string(ranges)
}
