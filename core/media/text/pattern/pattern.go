// Package pattern splits text as the regular expressions of well-known tokenizers do, without a regex engine.
//
// A pattern cuts a text into pieces: its matches, and what lies between them. The classes of characters are those of
// the tokenizers package, whatever Go's version of Unicode: scripts/pattern_classes.py asks it for them. Every pattern
// takes linear time. Texts are UTF-8 of under 2 GiB; invalid bytes are cut somewhere, and never read past.
package pattern

// #include "rules.h"
import "C"

import "strings"

// A Pattern is one regular expression. The zero value is none.
type Pattern uint8

// The patterns that a tokenizer can ask for without spelling them out.
const (
	GPT2   Pattern = 1 + iota // ByteLevel's own.
	Digit                     // The Digits pre-tokenizer's, with individual_digits.
	Digits                    // The same, without.
)

const (
	contractions = `'s|'t|'re|'ve|'m|'ll|'d`
	anyCase      = `(?i:` + contractions + `)`
	leader       = `[^\r\n\p{L}\p{N}]?`
	symbols      = ` ?[^\s\p{L}\p{N}]+`
	spaces       = `\s+(?!\S)|\s+`
	lines        = `\s*[\r\n]+|` + spaces
	upper        = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`
	lower        = `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`
	endsInLower  = leader + upper + `*` + lower + `+`
	startsUpper  = leader + upper + `+` + lower + `*`
	clip         = contractions + `|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+`
)

// known is indexed by Pattern.
var known = []struct {
	regex string
	rule  C.pattern_rule
}{
	GPT2:   {contractions + `| ?\p{L}+| ?\p{N}+|` + symbols + `|` + spaces, C.pattern_rule{family: C.PATTERN_GPT2}},
	Digit:  {"", C.pattern_rule{family: C.PATTERN_NUMBERS, run: C.NUMERIC, digits: 1}},
	Digits: {"", C.pattern_rule{family: C.PATTERN_NUMBERS, run: C.NUMERIC}},

	// cl100k and Llama 3; Qwen 2 and 3; Qwen 3.5.
	{anyCase + `|` + leader + `\p{L}+|\p{N}{1,3}|` + symbols + `[\r\n]*|` + lines,
		C.pattern_rule{family: C.PATTERN_CL100K, run: C.LETTER, digits: 3, contractions: true}},
	{anyCase + `|` + leader + `\p{L}+|\p{N}|` + symbols + `[\r\n]*|` + lines,
		C.pattern_rule{family: C.PATTERN_CL100K, run: C.LETTER, digits: 1, contractions: true}},
	{anyCase + `|` + leader + `[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|` + lines,
		C.pattern_rule{family: C.PATTERN_CL100K, run: C.LETTER | C.MARK, digits: 1, contractions: true}},

	// o200k and Llama 4; Mistral's Tekken.
	{endsInLower + anyCase + `?|` + startsUpper + anyCase + `?|\p{N}{1,3}|` + symbols + `[\r\n/]*|` + lines,
		C.pattern_rule{family: C.PATTERN_O200K, digits: 3, contractions: true}},
	{endsInLower + `|` + startsUpper + `|\p{N}|` + symbols + `[\r\n/]*|` + lines,
		C.pattern_rule{family: C.PATTERN_O200K, digits: 1}},

	// DeepSeek V3 applies these three in turn.
	{`\p{N}{1,3}`, C.pattern_rule{family: C.PATTERN_NUMBERS, run: C.NUMBER, digits: 3}},
	{"[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+", C.pattern_rule{family: C.PATTERN_CJK}},
	{`[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_` + "`" + `{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|` + lines,
		C.pattern_rule{family: C.PATTERN_DEEPSEEK}},

	{`\p{N}`, C.pattern_rule{family: C.PATTERN_NUMBERS, run: C.NUMBER, digits: 1}},
	{`\p{N}+`, C.pattern_rule{family: C.PATTERN_NUMBERS, run: C.NUMBER}},
	{clip, C.pattern_rule{family: C.PATTERN_CLIP}},
	{`<\|startoftext\|>|<\|endoftext\|>|` + clip, C.pattern_rule{family: C.PATTERN_CLIP, markers: true}},
}

// respell rewrites the other spellings that files have for parts of the known expressions.
var respell = strings.NewReplacer("\r", `\r`, "\n", `\n`,
	`'(?:[sdmt]|ll|ve|re)|`, contractions+`|`, `'(?i:[sdmt]|ll|ve|re)|`, anyCase+`|`)

// Recognize returns the pattern that a regular expression spells.
func Recognize(regex string) (Pattern, bool) {
	regex = respell.Replace(regex)
	for p, k := range known {
		if k.regex == regex && regex != "" {
			return Pattern(p), true
		}
	}
	return 0, false
}

// Tiles reports whether every piece of every text is a match.
func (p Pattern) Tiles() bool {
	family := known[p].rule.family
	return family == C.PATTERN_GPT2 || family == C.PATTERN_CL100K || family == C.PATTERN_O200K
}
