package codec

// #include "native.h"
import "C"

import (
	"sync"
	"unsafe"

	"headrace/core/media/audio/planar"
)

// A crc is a cyclic check that takes each byte's highest bit first, which hash/crc32 cannot. One of 16 bits has its
// polynomial and its value in the high half.
type crc struct{ tables C.crc_tables }

var (
	crc16  = sync.OnceValue(func() *crc { return newCRC(0x8005 << 16) }) // FLAC's and MP3's.
	crcOgg = sync.OnceValue(func() *crc { return newCRC(0x04c11db7) })
)

func newCRC(polynomial uint32) *crc {
	shifted := func(remainder uint32, bits int) uint32 {
		for range bits {
			remainder = remainder<<1 ^ polynomial*(remainder>>31)
		}
		return remainder
	}
	c := new(crc)
	for b := range 256 {
		remainder := uint32(b) << 24
		for k := range c.tables.table {
			remainder = shifted(remainder, 8)
			c.tables.table[k][b] = C.uint32_t(remainder)
		}
	}
	c.tables.fold = [2]C.uint64_t{C.uint64_t(shifted(1, 512)), C.uint64_t(shifted(1, 576))}
	return c
}

func (c *crc) update(value uint32, data []byte) uint32 {
	return uint32(C.audio_crc(C.int(planar.Kernels), &c.tables, C.uint32_t(value), bytePointer(data), C.size_t(len(data))))
}

func bytePointer(b []byte) *C.uint8_t { return (*C.uint8_t)(unsafe.SliceData(b)) }
