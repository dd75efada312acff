package filelist

import (
	"fmt"
	"iter"
	"regexp"
	"strconv"
	"strings"
)

// expandBraces yields the patterns that {000..127} and {a,b} stand for, in the order that a shell
// gives. It is lazy, so a mistyped range costs no more than finding its first missing member.
func expandBraces(pattern string) iter.Seq[string] {
	return func(yield func(string) bool) { expandFrom("", pattern, yield) }
}

func expandFrom(done, rest string, yield func(string) bool) bool {
	for open := range len(rest) {
		if rest[open] != '{' {
			continue
		}
		members, length := braceGroup(rest[open:])
		if members == nil {
			continue
		}
		for member := range members {
			if !expandFrom(done+rest[:open], member+rest[open+length:], yield) {
				return false
			}
		}
		return true
	}
	return yield(done + rest)
}

// braceGroup parses the group that text starts with. Members is nil if the braces are plain text.
func braceGroup(text string) (members iter.Seq[string], length int) {
	var parts []string
	depth, start := 0, 1
	for i := range len(text) {
		switch {
		case text[i] == '{':
			depth++
		case text[i] == ',' && depth == 1:
			parts, start = append(parts, text[start:i]), i+1
		case text[i] == '}' && depth > 1:
			depth--
		case text[i] == '}' && parts == nil:
			return numberRange(text[1:i]), i + 1
		case text[i] == '}':
			return func(yield func(string) bool) {
				for _, part := range parts {
					if !yield(part) {
						return
					}
				}
				yield(text[start:i])
			}, i + 1
		}
	}
	return nil, 0
}

var rangeSyntax = regexp.MustCompile(`^(\d{1,18})\.\.(\d{1,18})(?:\.\.(\d{1,18}))?$`)

func numberRange(text string) iter.Seq[string] {
	match := rangeSyntax.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	first, _ := strconv.Atoi(match[1])
	last, _ := strconv.Atoi(match[2])
	step, _ := strconv.Atoi(match[3])
	if step = max(step, 1); last < first {
		step = -step
	}
	width := 0
	for _, end := range match[1:3] {
		if len(end) > 1 && strings.HasPrefix(end, "0") {
			width = max(len(match[1]), len(match[2]))
		}
	}
	return func(yield func(string) bool) {
		for i := range (last-first)/step + 1 {
			if !yield(fmt.Sprintf("%0*d", width, first+i*step)) {
				return
			}
		}
	}
}
