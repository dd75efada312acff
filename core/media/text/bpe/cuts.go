package bpe

/*
#cgo noescape find_cuts
#cgo nocallback find_cuts
#include <stdint.h>

// Writes every place, and keeps it by counting it, since a branch on each byte could not be foreseen.
static int32_t find_cuts(const uint8_t *table, int32_t *restrict places, const uint8_t *text, long from, long to) {
  long n = 0;
#pragma GCC unroll 8
  for (long i = from; i < to; i++) places[n] = i, n += table[text[i] << 8 | text[i - 1]];
  return n;
}
*/
import "C"

import "unicode/utf8"

// A cutTable holds 1 for the neighbouring bytes between which a word may be cut without changing its ids. That lets
// the cache serve models such as Llama 2's, which have no pre-tokenizer and so take a whole text as one word.
//
// The first merge across a cut would join a token that ends with the byte before it to one that starts with the byte
// after it. If the model has no such merge, each side is merged as it would be alone.
type cutTable [256][256]uint8 // By the byte after, and then the byte before.

// newCutTable returns nil where that argument fails: if a word's ends are marked, if whole words are looked up, or if
// a merged token may stand for other text than its own.
func (m *Model) newCutTable(merges *tokenList, pairs []uint64) *cutTable {
	if m.hasAffixes() || m.ignoreMerges || !m.mergesOnlyText(pairs) {
		return nil
	}
	a, t := &m.alphabet, &cutTable{}
	var known [256]bool
	covered := true
	for b := range 256 {
		known[b] = b < min(utf8.RuneSelf, len(a.characters)) && a.characters[b] != absent
		if inUTF8 := b < 0xc0 || b >= 0xc2 && b <= 0xf4; inUTF8 && !known[b] && a.fallback[b] == absent {
			covered = false
		}
	}
	for before := range 256 {
		for after := range 256 {
			// Unknown tokens fuse with each other, and a dropped character lets its neighbours meet.
			apart := covered || known[before] && known[after] || m.unknown != nil && (known[before] || known[after])
			if apart && utf8.RuneStart(byte(after)) {
				t[after][before] = 1
			}
		}
	}
	for rank := range pairs {
		if left, right := merges.token(2*rank), merges.token(2*rank+1); len(left) > 0 && len(right) > 0 {
			t[right[0]][left[len(left)-1]] = 0
		}
	}
	return t
}

// mergesOnlyText reports whether each id has one token, and no merge takes in a byte's token or the unknown token.
func (m *Model) mergesOnlyText(pairs []uint64) bool {
	const text, standIn = 1, 2
	highest := int32(0)
	for _, id := range m.vocabulary.ids {
		highest = max(highest, id)
	}
	kinds := make([]uint8, highest+1)
	for _, id := range m.vocabulary.ids {
		if kinds[id] == text {
			return false
		}
		kinds[id] = text
	}
	for _, id := range append(m.alphabet.fallback[:], m.alphabet.unknown) {
		if id != absent {
			kinds[id] = standIn
		}
	}
	for _, pair := range pairs {
		if kinds[pair>>idBits] == standIn || kinds[pair&(1<<idBits-1)] == standIn {
			return false
		}
	}
	return true
}

// find writes the places from from to to at which the text may be cut, and returns their number. It needs room for all.
func (t *cutTable) find(places []int32, text []byte, from, to int) int {
	return int(C.find_cuts((*C.uint8_t)(&t[0][0]), (*C.int32_t)(&places[:to-from][0]), (*C.uint8_t)(&text[:to][0]), C.long(from), C.long(to)))
}
