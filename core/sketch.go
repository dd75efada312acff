package core

import (
	"bytes"
	"crypto/subtle"
	"encoding/binary"
	"strings"

	"headrace/arrowio/storage"
	"headrace/core/random"
)

// A sketch is a set of files in constant space: an invertible Bloom table. Each file's entry is
// XORed into one cell of every row. XORing two sketches cancels the files that they share and, if
// few are left, those can be read back. It only words errors: a Summary decides whether there is one.
type sketch [sketchRows * sketchColumns]entry

const sketchRows, sketchColumns = 4, 8

// An entry is a file, in little-endian fields:
//
//	0        4             8      16                            64
//	| check  | name's hash | size | the name's end, padded with 0 |
type entry [entryBytes]byte

const entryBytes, nameStart = 64, 16

func entryOf(file storage.File) (e entry) {
	binary.LittleEndian.PutUint32(e[4:], uint32(random.HashText(file.Name)))
	binary.LittleEndian.PutUint64(e[8:], uint64(file.Size))
	copy(e[nameStart:], file.Name[max(len(file.Name)-(entryBytes-nameStart), 0):])
	binary.LittleEndian.PutUint32(e[:], e.rightCheck())
	return e
}

// rightCheck is not a CRC, which the XOR of any three entries would pass.
func (e *entry) rightCheck() uint32 {
	hash := uint64(binary.LittleEndian.Uint32(e[4:]))
	for i := 8; i < entryBytes; i += 8 {
		hash = random.Hash(hash, binary.LittleEndian.Uint64(e[i:]))
	}
	return uint32(hash)
}

func (e *entry) check() uint32 { return binary.LittleEndian.Uint32(e[:]) }

func (e *entry) size() int64 { return int64(binary.LittleEndian.Uint64(e[8:])) }

func (e *entry) sameName(other *entry) bool {
	return bytes.Equal(e[4:8], other[4:8]) && bytes.Equal(e[nameStart:], other[nameStart:])
}

func (e *entry) name() string {
	end := strings.TrimRight(string(e[nameStart:]), "\x00")
	if uint32(random.HashText(end)) == binary.LittleEndian.Uint32(e[4:]) {
		return end
	}
	return "..." + strings.ToValidUTF8(end, "")
}

func (s *sketch) toggle(e entry) {
	for row := range sketchRows {
		cell := &s[row*sketchColumns+int(random.Hash(uint64(e.check()), uint64(row))%sketchColumns)]
		subtle.XORBytes(cell[:], cell[:], e[:])
	}
}

// peel takes out each entry that is, or comes to be, alone in a cell.
func (s *sketch) peel() (entries []entry) {
	for i := 0; i < len(s) && len(entries) < len(s); i++ {
		if e := s[i]; e.check() == e.rightCheck() {
			s.toggle(e)
			entries, i = append(entries, e), -1
		}
	}
	return entries
}

// add XORs in another sketch, with the cells of each row and the bytes of each cell turned by some
// places. One sketch serves all of a pipeline's readers: each has its own turn, so that the files of
// one neither cancel nor pass for those of another.
func (s *sketch) add(other *sketch, turn int) {
	turn = (turn%entryBytes + entryBytes) % entryBytes
	for i := range other {
		cell := &s[i-i%sketchColumns+(i+turn)%sketchColumns]
		subtle.XORBytes(cell[turn:], cell[turn:], other[i][:entryBytes-turn])
		subtle.XORBytes(cell[:turn], cell[:turn], other[i][entryBytes-turn:])
	}
}

// cells returns the form that states hold: each cell without its final zeros.
func (s *sketch) cells() [][]byte {
	cells := make([][]byte, len(s))
	for i := range s {
		cells[i] = append([]byte{}, bytes.TrimRight(s[i][:], "\x00")...)
	}
	return cells
}

func sketchOf(cells [][]byte) (s sketch) {
	for i := range min(len(s), len(cells)) {
		copy(s[i][:], cells[i])
	}
	return s
}
