package normalizer

import (
	"sync"
	"unicode/utf8"

	"headrace/core/media/text/ascii"
	"headrace/core/media/text/chars"
)

// A charMap replaces some characters, whatever stands around them.
type charMap struct {
	changed chars.Set
	replace func(dst []byte, r rune) []byte // It is called only for those that change.
	table   *ascii.Table                    // It is nil if no ASCII changes.
}

func newCharMap(changed chars.Set, replace func(dst []byte, r rune) []byte) *charMap {
	m := &charMap{changed: changed, replace: replace}
	if ascii.NewSet(changed.Has) != (ascii.Set{}) {
		m.table = ascii.NewTable(func(c byte) []byte {
			if changed.Has(rune(c)) {
				return replace(nil, rune(c))
			}
			return []byte{c}
		})
	}
	return m
}

func (m *charMap) apply(src []byte, s *Scratch) ([]byte, bool) {
	dst, copied := s.output(), 0 // src[copied:at] is unchanged, and has yet to be appended.
	for at := 0; at < len(src); {
		if c := src[at]; c < utf8.RuneSelf {
			if m.table == nil {
				at += ascii.Prefix(src[at:])
				continue
			}
			if m.table[c] != ascii.Stop {
				var n int
				dst, n = m.table.Translate(append(dst, src[copied:at]...), src[at:])
				at += n
				copied = at
				continue
			}
		}
		r, size := utf8.DecodeRune(src[at:])
		if m.changed.Has(r) {
			dst, copied = m.replace(append(dst, src[copied:at]...), r), at+size
		}
		at += size
	}
	if copied == 0 {
		return src, false
	}
	return append(dst, src[copied:]...), true
}

func (m *charMap) lead(src []byte, lead int, s *Scratch) int {
	result, _ := m.apply(src[:lead], s)
	return len(result)
}

// setOf returns the set of some ranges, each of which is given by its first and last member.
func setOf(bounds ...rune) (s chars.Set) {
	for i := 0; i < len(bounds); i += 2 {
		s.Add(bounds[i], bounds[i+1])
	}
	return s
}

// newCleaner returns the map that removes some characters, and turns others into spaces.
func newCleaner(removed, spaces chars.Set) *charMap {
	var changed chars.Set
	changed.AddSet(removed)
	changed.AddSet(spaces)
	return newCharMap(changed, func(dst []byte, r rune) []byte {
		if removed.Has(r) {
			return dst
		}
		return append(dst, ' ')
	})
}

var (
	cleanText       = sync.OnceValue(func() *charMap { return newCleaner(chars.Control(), chars.Space()) })
	stripNonspacing = sync.OnceValue(func() *charMap { return newCleaner(chars.Nonspacing(), nil) })
	stripAccents    = sync.OnceValue(func() *charMap { return newCleaner(chars.Mark(), nil) })
)

func nmt() *charMap {
	removed := setOf(0x01, 0x08, 0x0B, 0x0B, 0x0E, 0x1F, 0x7F, 0x7F, 0x8F, 0x8F, 0x9F, 0x9F)
	spaces := setOf('\t', '\r', 0x1680, 0x1680, 0x200B, 0x200F, 0x2028, 0x2029, 0x2581, 0x2581, 0xFEFF, 0xFEFF, 0xFFFD, 0xFFFD)
	return newCleaner(removed, spaces)
}

func padChinese() *charMap {
	// The reference starts Extension E at 0x2B920, where Unicode has 0x2B820.
	chinese := setOf(0x3400, 0x4DBF, 0x4E00, 0x9FFF, 0xF900, 0xFAFF, 0x20000, 0x2A6DF, 0x2A700, 0x2B81F, 0x2B920, 0x2CEAF, 0x2F800, 0x2FA1F)
	return newCharMap(chinese, func(dst []byte, r rune) []byte {
		return append(utf8.AppendRune(append(dst, ' '), r), ' ')
	})
}

func lowercase() *charMap {
	changed, lower := chars.Lowercase()
	return newCharMap(changed, func(dst []byte, r rune) []byte { return append(dst, lower[r]...) })
}

func byteLevel() *charMap {
	return newCharMap(setOf('!', '~').Complement(), func(dst []byte, r rune) []byte {
		var encoded [utf8.UTFMax]byte
		return chars.AppendByteLevel(dst, utf8.AppendRune(encoded[:0], r))
	})
}
