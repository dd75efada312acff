package bpe

import (
	"bytes"
	"hash/maphash"
	"math/bits"
)

// absent is the id of a token that the vocabulary lacks.
const absent = -1

// A tokenList holds tokens end to end.
type tokenList struct {
	text []byte
	ends []int
}

func (l *tokenList) add(token []byte) {
	l.text = append(l.text, token...)
	l.ends = append(l.ends, len(l.text))
}

func (l *tokenList) token(i int) []byte {
	if i == 0 {
		return l.text[:l.ends[0]]
	}
	return l.text[l.ends[i-1]:l.ends[i]]
}

// A vocabulary maps tokens to ids. Unlike a map of strings it loads without an allocation for each token, and gives
// Go's collector nothing to scan.
type vocabulary struct {
	tokenList
	ids   []int32
	slots []int32 // Open addressing. Each is 1 + the token's place in the list, or 0.
	seed  maphash.Seed
	size  int // Of distinct tokens.
}

// index ends the adding. Of two equal tokens the later counts.
func (v *vocabulary) index() {
	v.slots, v.seed = make([]int32, 2<<bits.Len(uint(len(v.ids)))), maphash.MakeSeed()
	for i := range v.ids {
		slot := v.slot(v.token(i))
		if *slot == 0 {
			v.size++
		}
		*slot = int32(i + 1)
	}
}

func (v *vocabulary) slot(token []byte) *int32 {
	for i := maphash.Bytes(v.seed, token); ; i++ {
		if slot := &v.slots[i&uint64(len(v.slots)-1)]; *slot == 0 || bytes.Equal(v.token(int(*slot-1)), token) {
			return slot
		}
	}
}

func (v *vocabulary) id(token []byte) int32 {
	if slot := *v.slot(token); slot != 0 {
		return v.ids[slot-1]
	}
	return absent
}
