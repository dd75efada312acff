package chars

import (
	_ "embed"
	"iter"
	"strconv"
	"strings"
	"sync"
)

// Each line has a name and then entries, which are hexadecimal code points joined by hyphens. In a set, an entry is a
// member or a range. In "lowercase", it is a character and what that becomes.
//
//go:embed tables.txt
var tables string

// The classes of the normalizers and pre-tokenizers. Callers must not change them.
var (
	Space       = lazySet("space")
	Punctuation = lazySet("punctuation") // With all of ASCII's symbols.
	Word        = lazySet("word")        // What \w matches in Rust's regular expressions.
	Control     = lazySet("control")     // What BertNormalizer's clean_text removes.
	Nonspacing  = lazySet("nonspacing")  // What BertNormalizer's strip_accents removes, after NFD.
	Mark        = lazySet("mark")        // What StripAccents removes.
	Normalized  = lazySet("normalized")  // What has a decomposition or a combining class.
)

// Lowercase gives the characters that Lowercase changes, and what each becomes.
var Lowercase = sync.OnceValues(func() (changed Set, lower map[rune]string) {
	lower = map[rune]string{}
	for entry := range entries("lowercase ") {
		changed.Add(entry[0], entry[0])
		lower[entry[0]] = string(entry[1:])
	}
	return changed, lower
})

// RegexClass returns a class of Oniguruma, such as `\p{Lu}`, `\p{L}`, `\p{Han}` or `\s`. It is empty if it is unknown.
func RegexClass(name string) Set {
	if len(name) != len(`\p{L}`) || !strings.HasPrefix(name, `\p{`) {
		return readSet(name)
	}
	var union Set
	for second := 'a'; second <= 'z'; second++ {
		union.AddSet(readSet(name[:4] + string(second) + "}"))
	}
	return union
}

func lazySet(name string) func() Set { return sync.OnceValue(func() Set { return readSet(name) }) }

func readSet(name string) (s Set) {
	for entry := range entries(name + " ") {
		s.Add(entry[0], entry[len(entry)-1])
	}
	return s
}

// entries yields the entries of the line that starts with a prefix.
func entries(prefix string) iter.Seq[[]rune] {
	_, rest, _ := strings.Cut(tables, "\n"+prefix)
	line, _, _ := strings.Cut(rest, "\n")
	return func(yield func([]rune) bool) {
		var entry []rune
		for field := range strings.FieldsSeq(line) {
			entry = entry[:0]
			for digits := range strings.SplitSeq(field, "-") {
				code, _ := strconv.ParseInt(digits, 16, 32)
				entry = append(entry, rune(code))
			}
			if !yield(entry) {
				return
			}
		}
	}
}
