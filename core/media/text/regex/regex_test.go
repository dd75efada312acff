package regex

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Plain backtracking would take from a quarter of an hour to forever on each of these.
func TestNoPatternMakesASearchQuadratic(t *testing.T) {
	const n = 300_000
	text := []byte(strings.Repeat("a", n))
	for source, want := range map[string]int{`a*b|a`: n, `(a+)+b`: 0, `(a|aa)+b|aa`: n / 2, `\w+(?=b)`: 0, `a+?b`: 0} {
		re, err := compile(source)
		require.NoError(t, err)
		var s Searcher
		s.Reset(re, text)
		matches := 0
		for start, end := s.Next(); start < end; start, end = s.Next() {
			matches++
		}
		require.Equal(t, want, matches, source)
	}
}

func TestWhatIsNotSupportedIsNamed(t *testing.T) {
	for source, want := range map[string]string{
		`a*`:                        "a match can be empty",
		`(a)\1`:                     `the escape \1`,
		`\xe9`:                      `the escape \x`,
		`a(?=bc)`:                   "more than one character",
		`(?>a)`:                     "the group (?>",
		`(?i:é)`:                    "ignoring case beyond ASCII",
		`(?i:ss)`:                   "ignoring the case of ss",
		`(a?)+b`:                    "repeating what can be empty",
		`(ab)++`:                    "a possessive quantifier on a group",
		`a{2}?`:                     "the quantifier ?",
		`a{3,2}`:                    "the quantifier {3,2}",
		`\p{Emoji}`:                 `the class \p{Emoji}`,
		`[[:alpha:]]`:               "a POSIX class",
		`[b-a]`:                     "a range",
		`[a`:                        "the end comes too early",
		`(a`:                        "never closed",
		`a)`:                        "never opened",
		`(a{999}){999}`:             "more than 2048 steps",
		`a{99999999999999999999}`:   "more than 2048 steps",
		`a{1,300}`:                  "more than 256 alternatives",
		strings.Repeat("(", 1<<20):  "nesting",
		strings.Repeat("[", 1<<20):  "more than 128 classes",
		strings.Repeat("a|", 1<<20): "more than 2048 steps",
	} {
		_, err := Pattern{Regex: &source}.Compile()
		require.ErrorContains(t, err, want, "%.20s", source)
		require.Less(t, len(err.Error()), 500)
	}
}

func FuzzSearch(f *testing.F) {
	f.Add(`(?i:'s|'t)|[^\s\p{L}&&[^b]]?+a{1,2}+|\s+(?!\S)|^.\b`, "It's a\n\xff  é")
	f.Fuzz(func(t *testing.T, source, text string) {
		re, err := compile(source)
		if err != nil {
			return
		}
		var s Searcher
		s.Reset(re, []byte(text))
		for at := 0; at < len(text); {
			start, end := s.Next()
			require.True(t, at <= start && start < end && end <= len(text) || start == len(text) && end == start)
			at = end
		}
	})
}
