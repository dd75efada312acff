package tfrecord

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"
)

// lookahead covers an entry of under 128 bytes, and a word loaded at any place that a byte can name.
const lookahead = 288

// lowBytes[n] keeps the first n bytes of a word.
var lowBytes = func() (masks [256]uint64) {
	for n := range masks {
		masks[n] = 1<<(8*min(n, 8)) - 1
	}
	return masks
}()

// quickEntries reads leading entries that are laid out as every writer lays out a small one, and
// returns the rest. It stores a lone number at once; nearly all of a table's entries are that:
//
//	0a size   0a n NAME   12 k+4   KIND k+2   0a k NUMBER
//
// Loads run past an entry, into the capacity of the block's buffer, and are masked. That leaves no
// branch that depends on the length of a name or a number, which in real data is unpredictable.
func (p *parser) quickEntries(features []byte, row int) []byte {
	slots, names, builders := p.names.slots, p.names.names, p.builders
	for len(features) > 0 && cap(features) >= lookahead {
		e := (*[lookahead]byte)(features[:lookahead])
		size, n := 2+int(e[1]), int(e[3])
		after := binary.LittleEndian.Uint64(e[4+n:])
		if e[0] != firstTag || e[2] != firstTag || size >= 130 || size > len(features) ||
			byte(after) != secondTag || 6+n+int(byte(after>>8)) != size {
			break
		}
		features = features[size:]

		first := binary.LittleEndian.Uint64(e[4:]) & lowBytes[n]
		second := binary.LittleEndian.Uint64(e[12:]) & lowBytes[uint8(max(n, 8)-8)]
		i := int(slots[mix(first, second)&uint64(len(slots)-1)]) - 1
		if n > shortName || i >= 0 && (names[i].first != first || names[i].second != second || len(names[i].text) != n) {
			i, _ = p.names.probe(e[4 : 4+n])
		}
		if i < 0 {
			continue
		}

		b, k := &builders[i], uint64(size-n-10)
		tags := uint64(b.scalar)<<3 | uint64(protowire.BytesType) | uint64(firstTag)<<16
		if k-1 < 8 && uint32(after>>16) == uint32(tags|(k+2)<<8|k<<24) {
			mask := lowBytes[k]
			word := binary.LittleEndian.Uint64(e[10+n:]) & mask
			if b.scalar == int64List && word&continues == continues&(mask>>8) {
				binary.LittleEndian.PutUint64(b.data.Bytes[8*row:8*row+8], squeeze(word))
				b.stored = true
				continue
			}
			if b.scalar == floatList && k == 4 {
				binary.LittleEndian.PutUint32(b.data.Bytes[4*row:4*row+4], uint32(word))
				b.stored = true
				continue
			}
		}
		b.feature, b.stored = e[6+n:size], false
	}
	return features
}

// continues has the bit of each byte that says that a varint goes on.
const continues = 0x8080808080808080

// squeeze returns the value of a varint of up to 8 bytes.
func squeeze(word uint64) uint64 {
	word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
	word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
	return word&0x000000000fffffff | word&0x0fffffff00000000>>4
}
