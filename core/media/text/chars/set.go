// Package chars classifies code points exactly as the parts of Hugging Face's tokenizers do.
//
// Those parts follow several versions of Unicode, and none need be Go's. So scripts/unicode_tables.py asks them about
// every code point, and writes tables.txt. Each table is read when it is first used.
package chars

import (
	"iter"
	"math/bits"
	"unicode"
)

// A Set has one bit for each code point, up to its highest member.
type Set []uint64

// Has reports whether r is a member.
func (s Set) Has(r rune) bool {
	i := uint(r) / 64
	return i < uint(len(s)) && s[i]>>(uint(r)%64)&1 != 0
}

// Add adds the code points from first to last.
func (s *Set) Add(first, last rune) {
	s.grow(int(last)/64 + 1)
	for r := first; r <= last; r = (r | 63) + 1 {
		(*s)[r/64] |= ^uint64(0) << (r % 64) & (^uint64(0) >> (63 - min(last, r|63)%64))
	}
}

// AddSet adds the members of another set.
func (s *Set) AddSet(other Set) {
	s.grow(len(other))
	for i, word := range other {
		(*s)[i] |= word
	}
}

// Complement returns the code points that are not members.
func (s Set) Complement() Set {
	var others Set
	others.Add(0, unicode.MaxRune)
	for i, word := range s {
		others[i] &^= word
	}
	return others
}

// All yields the members in order.
func (s Set) All() iter.Seq[rune] {
	return func(yield func(rune) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(rune(64*i + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

func (s *Set) grow(words int) {
	if words > len(*s) {
		*s = append(*s, make(Set, words-len(*s))...)
	}
}
