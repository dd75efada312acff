// Package textmap is a hash table from texts to numbers, which is searched for a column's texts at a time.
//
// Most categories are short, so an entry holds up to 23 bytes itself. Finding one reads a single cache line, and has no
// branch that depends on its length, which makes it several times faster than Go's map.
package textmap

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"unsafe"
)

// A Map uses linear probing. Its owner gives it memory, and may search it from many goroutines while nobody adds to it.
type Map struct {
	Entries []Entry // Their number is a power of two, and at most half may be in use.
	Texts   []byte  // Those that are longer than Inline, end to end. Add appends to it.
}

// An Entry is empty if its Value is 0.
type Entry struct {
	key   key
	Value int64
}

// A key is a short text, padded with zeros, with its length in the last byte. For a long text, it is the hash, the place
// in Texts, and the length with isLong set.
type key struct{ a, b, c uint64 }

// Inline is the length of the longest text that takes no room in Texts.
const Inline = 23

const isLong = 1 << 63

// Random seeds keep any data from being slow every time.
var (
	longSeed = maphash.MakeSeed()
	seeds    = [4]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64()}
)

// masks keep the bytes of a text of each length.
var masks = func() (all [Inline + 1]key) {
	for n := range all {
		word := func(first int) uint64 { return 1<<(8*min(max(n-first, 0), 8)) - 1 }
		all[n] = key{word(0), word(8), word(16)}
	}
	return all
}()

// New returns a map with room for n texts, in Go's memory.
func New(n int) *Map { return &Map{Entries: make([]Entry, 2<<bits.Len(uint(n)))} }

func (k key) hash() uint64 {
	high, low := bits.Mul64(k.a^seeds[0], k.b^seeds[1])
	high, low = bits.Mul64(high^low^seeds[2], k.c^seeds[3])
	return high ^ low
}

// shortKey takes the first n of some bytes.
func shortKey(padded *[Inline + 1]byte, n int64) key {
	mask, word := &masks[n], binary.LittleEndian
	return key{word.Uint64(padded[:]) & mask.a, word.Uint64(padded[8:]) & mask.b, word.Uint64(padded[16:])&mask.c | uint64(n)<<56}
}

// FindAll sets places[i] to the entry that has data[bounds[i]:bounds[i+1]], or else to an empty one.
func (m *Map) FindAll(data []byte, bounds, places []int64) {
	entries, mask := m.Entries, uint64(len(m.Entries)-1)
	for i := range places {
		from, to := bounds[i], bounds[i+1]
		if to-from > Inline || int(from)+Inline >= len(data) {
			places[i], _ = m.find(data[from:to])
			continue
		}
		k := shortKey((*[Inline + 1]byte)(data[from:]), to-from)
		for at := k.hash() & mask; ; at = (at + 1) & mask {
			if e := &entries[at]; (e.key.a^k.a)|(e.key.b^k.b)|(e.key.c^k.c) == 0 || e.Value == 0 {
				places[i] = int64(at)
				break
			}
		}
	}
}

// find also returns the key that the text would get.
func (m *Map) find(text []byte) (place int64, k key) {
	if len(text) > Inline {
		k = key{maphash.Bytes(longSeed, text), uint64(len(m.Texts)), uint64(len(text)) | isLong}
	} else {
		var padded [Inline + 1]byte
		k = shortKey(&padded, int64(copy(padded[:], text)))
	}
	for at, mask := k.home(), uint64(len(m.Entries)-1); ; at++ {
		if e := &m.Entries[at&mask]; e.Value == 0 || e.key.a == k.a && e.key.c == k.c && string(m.Text(e)) == string(text) {
			return int64(at & mask), k
		}
	}
}

// home returns the hash at which the search for a key begins.
func (k key) home() uint64 {
	if k.c >= isLong {
		return k.a
	}
	return k.hash()
}

// Add returns a text's entry. If that is new, its Value is 0, and the caller must set it.
func (m *Map) Add(text []byte) *Entry {
	place, k := m.find(text)
	e := &m.Entries[place]
	if e.Value == 0 {
		if e.key = k; len(text) > Inline {
			m.Texts = append(m.Texts, text...)
		}
	}
	return e
}

// Text returns an entry's text, without a copy.
func (m *Map) Text(e *Entry) []byte {
	if e.key.c >= isLong {
		return m.Texts[e.key.b:][:e.key.c-isLong]
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(&e.key)), e.key.c>>56)
}

// MoveTo puts the entries into a larger table, which must be cleared.
func (m *Map) MoveTo(entries []Entry) {
	mask := uint64(len(entries) - 1)
	for _, e := range m.Entries {
		if e.Value != 0 {
			at := e.key.home()
			for entries[at&mask].Value != 0 {
				at++
			}
			entries[at&mask] = e
		}
	}
	m.Entries = entries
}
