package tfrecord

import (
	"encoding/binary"
	"math/bits"
)

// A nameTable finds a feature by its name, which is done for every entry of every record, in
// whatever order the writer's map gave. A Go map doubles the time of parsing.
type nameTable struct {
	slots []int32 // 1 + an index into names, or 0. At most an eighth are used, so few probes miss.
	names []tableName
}

type tableName struct {
	head, tail uint64 // With the length, these are all of a name of up to 16 bytes.
	text       string
}

func newNameTable(names []string) nameTable {
	t := nameTable{slots: make([]int32, 8<<bits.Len(uint(len(names))))}
	for i, name := range names {
		_, slot, head, tail := t.probe([]byte(name))
		t.slots[slot], t.names = int32(i+1), append(t.names, tableName{head, tail, name})
	}
	return t
}

// probe returns the index of a name, or -1 and the slot where it would go.
func (t *nameTable) probe(name []byte) (index int, slot, head, tail uint64) {
	n := len(name)
	switch {
	case n >= 8:
		head, tail = binary.LittleEndian.Uint64(name), binary.LittleEndian.Uint64(name[n-8:])
	case n >= 4:
		head, tail = uint64(binary.LittleEndian.Uint32(name)), uint64(binary.LittleEndian.Uint32(name[n-4:]))
	case n > 0:
		head = uint64(name[0]) | uint64(name[n/2])<<8 | uint64(name[n-1])<<16
	}
	slot = mix(head, tail)
	for i := 8; i < n-8; i += 8 {
		slot = mix(slot, binary.LittleEndian.Uint64(name[i:]))
	}
	for ; ; slot++ {
		slot &= uint64(len(t.slots) - 1)
		if index = int(t.slots[slot]) - 1; index < 0 {
			return index, slot, head, tail
		}
		if c := &t.names[index]; c.head == head && c.tail == tail && len(c.text) == n && (n <= 16 || c.text == string(name)) {
			return index, slot, head, tail
		}
	}
}

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xc2b2ae3d27d4eb4f)
	return (high ^ low) * 0x9e3779b97f4a7c15 >> 32
}
