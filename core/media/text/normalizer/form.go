package normalizer

import (
	"cmp"
	"slices"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"headrace/core/media/text/ascii"
	"headrace/core/media/text/chars"
)

// A form is one of Unicode's four normal forms.
//
// x/text supplies only each character's decomposition and combining class, which never change once they are published.
// Its own algorithm would give other text: it knows characters that the reference does not, and it breaks a run of more
// than 30 marks with U+034F.
type form struct {
	decomposition norm.Form
	known         chars.Set        // The characters that have a decomposition or a class in the reference.
	composites    map[[2]rune]rune // It is nil if the form does not compose.
	// unstable has the characters that change, move, or compose with an earlier one. Nothing crosses the place before
	// any other.
	unstable chars.Set
}

// A unit is a character on its way through a form.
type unit struct {
	char  rune
	class uint8
	taken int16 // As in an edit.
}

var forms = map[string]func() *form{
	"NFD":  sync.OnceValue(func() *form { return newForm(norm.NFD, false) }),
	"NFKD": sync.OnceValue(func() *form { return newForm(norm.NFKD, false) }),
	"NFC":  sync.OnceValue(func() *form { return newForm(norm.NFD, true) }),
	"NFKC": sync.OnceValue(func() *form { return newForm(norm.NFKD, true) }),
}

// The jamo that a syllable's three numbers count from. A trailing consonant of 0 is none.
const firstLeading, firstVowel, noTrailing = 0x1100, 0x1161, 0x11A7

func newForm(decomposition norm.Form, composes bool) *form {
	f := &form{decomposition: decomposition, known: chars.Normalized()}
	var seconds chars.Set
	if composes {
		f.composites = composites()
		seconds = setOf(firstVowel, firstVowel+chars.Vowels-1, noTrailing+1, noTrailing+chars.Trailing-1)
		for pair := range f.composites {
			seconds.Add(pair[1], pair[1])
		}
	}
	f.unstable.AddSet(seconds)
	var units []unit
	for r := range f.known.All() {
		units = f.decompose(units[:0], r)
		first := units[0]
		if units = f.compose(units); len(units) > 1 || units[0].char != r || first.class != 0 || seconds.Has(first.char) {
			f.unstable.Add(r, r)
		}
	}
	return f
}

// composites gives the character that each pair composes to, apart from Hangul.
var composites = sync.OnceValue(func() map[[2]rune]rune {
	pairs := map[[2]rune]rune{}
	for r := range chars.Normalized().All() {
		parts := norm.NFD.PropertiesString(string(r)).Decomposition()
		if parts != nil && norm.NFC.String(string(r)) == string(r) {
			second, size := utf8.DecodeLastRune(parts)
			first, _ := utf8.DecodeRune(norm.NFC.Bytes(parts[:len(parts)-size]))
			pairs[[2]rune{first, second}] = r
		}
	}
	return pairs
})

func (f *form) apply(src []byte, s *Scratch) ([]byte, bool) {
	dst, copied := s.output(), 0
	for at := 0; at < len(src) && len(dst) <= s.limit(); {
		if src[at] < utf8.RuneSelf {
			at += ascii.Prefix(src[at:])
			continue
		}
		if r, size := utf8.DecodeRune(src[at:]); !f.unstable.Has(r) {
			at += size
			continue
		}
		_, before := utf8.DecodeLastRune(src[copied:at])
		dst = append(dst, src[copied:at-before]...)
		copied = f.stableFrom(src, at)
		for _, u := range f.normalize(src[at-before:copied], s) {
			dst = utf8.AppendRune(dst, u.char)
		}
		at = copied
	}
	if copied == 0 {
		return src, false
	}
	return append(dst, src[copied:]...), true
}

func (f *form) lead(src []byte, lead int, s *Scratch) int {
	s.edits = s.edits[:0]
	for _, u := range f.normalize(src[:f.stableFrom(src, lead)], s) {
		s.edits = append(s.edits, edit{utf8.RuneLen(u.char), int(u.taken)})
	}
	return leadAfter(s.edits, src[:lead])
}

// stableFrom returns the place of the next stable character, or the text's end.
func (f *form) stableFrom(text []byte, at int) int {
	for at < len(text) {
		r, size := utf8.DecodeRune(text[at:])
		if !f.unstable.Has(r) {
			break
		}
		at += size
	}
	return at
}

func (f *form) normalize(text []byte, s *Scratch) []unit {
	units := s.units[:0]
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		units, text = f.decompose(units, r), text[size:]
	}
	for start := 0; start < len(units); start++ {
		end := start
		for end < len(units) && units[end].class != 0 {
			end++
		}
		if end-start > 1 {
			slices.SortStableFunc(units[start:end], func(a, b unit) int { return cmp.Compare(a.class, b.class) })
		}
		start = end
	}
	s.units = units
	return f.compose(units)
}

func (f *form) decompose(units []unit, r rune) []unit {
	if !f.known.Has(r) {
		return append(units, unit{char: r, taken: 1})
	}
	if chars.FirstSyllable <= r && r <= chars.LastSyllable {
		n, trailing := (r-chars.FirstSyllable)/chars.Trailing, (r-chars.FirstSyllable)%chars.Trailing
		units = append(units, unit{char: firstLeading + n/chars.Vowels, taken: 1}, unit{char: firstVowel + n%chars.Vowels})
		if trailing != 0 {
			units = append(units, unit{char: noTrailing + trailing})
		}
		return units
	}
	var encoded [utf8.UTFMax]byte
	whole := f.decomposition.Properties(utf8.AppendRune(encoded[:0], r))
	parts := whole.Decomposition()
	if parts == nil {
		return append(units, unit{r, whole.CCC(), 1})
	}
	for taken := int16(1); len(parts) > 0; taken = 0 {
		part, size := utf8.DecodeRune(parts)
		units, parts = append(units, unit{part, norm.NFD.Properties(parts).CCC(), taken}), parts[size:]
	}
	return units
}

// compose works in place, on units that are in canonical order.
func (f *form) compose(units []unit) []unit {
	if f.composites == nil {
		return units
	}
	kept, starter := units[:0], -1
	for _, u := range units {
		if last := len(kept) - 1; starter >= 0 && (last == starter || kept[last].class < u.class) {
			if both, ok := f.composite(kept[starter].char, u.char); ok {
				kept[starter].char = both
				kept[starter].taken += u.taken
				continue
			}
		}
		if u.class == 0 {
			starter = len(kept)
		}
		kept = append(kept, u)
	}
	return kept
}

func (f *form) composite(a, b rune) (rune, bool) {
	leading, vowel, trailing := a-firstLeading, b-firstVowel, b-noTrailing
	switch {
	case 0 <= leading && leading < chars.Leading && 0 <= vowel && vowel < chars.Vowels:
		return chars.FirstSyllable + (leading*chars.Vowels+vowel)*chars.Trailing, true
	case chars.FirstSyllable <= a && a <= chars.LastSyllable:
		return a + trailing, (a-chars.FirstSyllable)%chars.Trailing == 0 && 0 < trailing && trailing < chars.Trailing
	}
	both, ok := f.composites[[2]rune{a, b}]
	return both, ok
}
