package summary

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// A vocabulary counts each distinct integer or text, in a hash table with linear probing. It is all or nothing: past its
// limits it stops, and whether it passes them does not depend on the order of the values.
type vocabulary struct {
	account *mem.Account
	reserve func(bytes int) bool
	kind    column.Kind
	most    int
	state   vocabularyState

	// Random seeds keep any data from being slow every time.
	textSeed    maphash.Seed
	integerSeed uint64

	table    mem.Buffer
	entries  []entry // A view of table, whose length is a power of two.
	size     int
	texts    mem.Buffer // Each is its length as a uvarint, and then its bytes.
	used     int        // Of texts.
	spelling int        // The texts' own bytes.
	reserved int
}

type vocabularyState int

const (
	counting vocabularyState = iota
	tooLarge
	refused // It needed memory that it could not have.
)

// An entry is empty if its count is 0. An integer is its own key. A text's key is its place in texts, beneath the high
// bits of its hash.
type entry struct {
	key   uint64
	count int64
}

const (
	entryBytes = 16
	placeMask  = 1<<40 - 1

	// A vocabulary's texts may take this much for each value that it is allowed, so that documents and images make none.
	bytesPerText   = 256
	leastTextBytes = 1 << 20
)

func newVocabulary(a *mem.Account, kind column.Kind, most int, reserve func(int) bool) *vocabulary {
	v := &vocabulary{account: a, reserve: reserve, kind: kind, most: most, textSeed: maphash.MakeSeed(), integerSeed: rand.Uint64()}
	v.table, v.entries = mem.Make[entry](a, 64)
	clear(v.entries)
	return v
}

func (v *vocabulary) release() {
	v.table.Release()
	v.texts.Release()
	v.reserve(-v.reserved)
}

func (v *vocabulary) hashInteger(x uint64) uint64 {
	high, low := bits.Mul64(x^v.integerSeed, 0x9e3779b97f4a7c15)
	high, low = bits.Mul64(high^low, 0xd6e8feb86659fd93)
	return high ^ low
}

func (v *vocabulary) addInteger(x uint64) {
	for at, mask := v.hashInteger(x), uint64(len(v.entries)-1); ; at++ {
		if e := &v.entries[at&mask]; e.count == 0 {
			v.insert(e, x)
			return
		} else if e.key == x {
			e.count++
			return
		}
	}
}

func (v *vocabulary) addText(text []byte) {
	hash := maphash.Bytes(v.textSeed, text)
	for at, mask := hash, uint64(len(v.entries)-1); ; at++ {
		if e := &v.entries[at&mask]; e.count == 0 {
			if place := uint64(v.used); v.store(text) {
				v.insert(e, hash&^placeMask|place)
			}
			return
		} else if e.key^hash <= placeMask && string(v.text(e.key)) == string(text) {
			e.count++
			return
		}
	}
}

func (v *vocabulary) text(key uint64) []byte {
	stored := v.texts.Bytes[key&placeMask:]
	if length := int(stored[0]); length < 0x80 {
		return stored[1 : 1+length]
	}
	length, skip := binary.Uvarint(stored)
	return stored[skip:][:length]
}

func (v *vocabulary) store(text []byte) bool {
	if v.spelling += len(text); v.spelling > max(v.most*bytesPerText, leastTextBytes) {
		v.state = tooLarge
		return false
	}
	if need := v.used + binary.MaxVarintLen64 + len(text); need > len(v.texts.Bytes) {
		if !v.take(need + need/2 - len(v.texts.Bytes)) {
			return false
		}
		v.texts = v.texts.Resize(v.account, need+need/2)
	}
	v.used += binary.PutUvarint(v.texts.Bytes[v.used:], uint64(len(text)))
	v.used += copy(v.texts.Bytes[v.used:], text)
	return true
}

func (v *vocabulary) take(bytes int) bool {
	if v.reserved += bytes; !v.reserve(bytes) {
		v.state = refused
	}
	return v.state == counting
}

// insert fills an empty entry, and keeps the table at most half full.
func (v *vocabulary) insert(e *entry, key uint64) {
	*e = entry{key, 1}
	if v.size++; v.size > v.most {
		v.state = tooLarge
	} else if 2*v.size > len(v.entries) && v.take(entryBytes*len(v.entries)) {
		v.grow()
	}
}

func (v *vocabulary) grow() {
	table, entries := mem.Make[entry](v.account, 2*len(v.entries))
	clear(entries)
	mask := uint64(len(entries) - 1)
	for _, e := range v.entries {
		if e.count == 0 {
			continue
		}
		at := v.hashInteger(e.key)
		if !v.kind.Integer() {
			at = maphash.Bytes(v.textSeed, v.text(e.key))
		}
		for entries[at&mask].count != 0 {
			at++
		}
		entries[at&mask] = e
	}
	v.table.Release()
	v.table, v.entries = table, entries
}

// sorted returns the entries, the most frequent first and equally frequent ones in ascending order. It undoes the table.
func (v *vocabulary) sorted() []entry {
	entries := slices.DeleteFunc(v.entries, func(e entry) bool { return e.count == 0 })
	slices.SortFunc(entries, func(x, y entry) int {
		switch {
		case x.count != y.count:
			return cmp.Compare(y.count, x.count)
		case v.kind.Signed():
			return cmp.Compare(int64(x.key), int64(y.key))
		case v.kind.Unsigned():
			return cmp.Compare(x.key, y.key)
		}
		return bytes.Compare(v.text(x.key), v.text(y.key))
	})
	return entries
}
