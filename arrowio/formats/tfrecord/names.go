package tfrecord

import (
	"encoding/binary"
	"math/bits"
)

// A nameTable finds a feature by its name, which is done for every entry of every record, in
// whatever order the writer's map gave. With a Go map, hashing is most of the time of parsing.
type nameTable struct {
	slots []int32 // 1 + an index into names, or 0. At most an eighth are used, so few probes miss.
	names []tableName
}

// shortName is the length up to which a name's two words and its length are all of it.
const shortName = 16

type tableName struct {
	first, second uint64 // Padded with zeros.
	text          string
}

func newNameTable(names []string) nameTable {
	t := nameTable{slots: make([]int32, 8<<bits.Len(uint(len(names))))}
	for i, name := range names {
		_, slot := t.probe([]byte(name))
		t.slots[slot] = int32(i + 1)
		t.names = append(t.names, tableName{wordAt([]byte(name), 0), wordAt([]byte(name), 8), name})
	}
	return t
}

func wordAt(name []byte, at int) (word uint64) {
	if at+8 <= len(name) {
		return binary.LittleEndian.Uint64(name[at:])
	}
	for i := len(name) - 1; i >= at; i-- {
		word = word<<8 | uint64(name[i])
	}
	return word
}

// probe returns the index of a name, or -1 and the slot where it would go.
func (t *nameTable) probe(name []byte) (index int, slot uint64) {
	slot = mix(wordAt(name, 0), wordAt(name, 8))
	for at := shortName; at < len(name); at += 8 {
		slot = mix(slot, wordAt(name, min(at, len(name)-8)))
	}
	for ; ; slot++ {
		slot &= uint64(len(t.slots) - 1)
		if index = int(t.slots[slot]) - 1; index < 0 || t.names[index].text == string(name) {
			return index, slot
		}
	}
}

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xc2b2ae3d27d4eb4f)
	return high ^ low>>32
}
