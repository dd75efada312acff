// Package ascii has the vector loops that let normalizers and pre-tokenizers pass quickly over ASCII.
package ascii

/*
#cgo CFLAGS: -O3 -std=gnu11 -Wall -fvisibility=hidden
#cgo noescape ascii_translate
#cgo nocallback ascii_translate
#cgo noescape ascii_masks
#cgo nocallback ascii_masks
#cgo noescape ascii_places
#cgo nocallback ascii_places
#include "ascii.h"
*/
import "C"

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
	"unsafe"
)

// useVectors chooses the vector loops. Tests turn it off, to compare each with its scalar twin.
var useVectors = bool(C.ascii_has_vectors())

// shortRun is about as many bytes as Go handles in the time of a call into C.
const shortRun = 32

func pointer(b []byte) *C.uint8_t { return (*C.uint8_t)(unsafe.SliceData(b)) }

// Prefix returns the length of the ASCII with which a text starts.
func Prefix(text []byte) int {
	const high = 0x8080808080808080
	word, rest := func(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }, text
	for len(rest) >= 32 && (word(rest)|word(rest[8:])|word(rest[16:])|word(rest[24:]))&high == 0 {
		rest = rest[32:]
	}
	for ; len(rest) >= 8; rest = rest[8:] {
		if found := word(rest) & high; found != 0 {
			return len(text) - len(rest) + bits.TrailingZeros64(found)/8
		}
	}
	for len(rest) > 0 && rest[0] < utf8.RuneSelf {
		rest = rest[1:]
	}
	return len(text) - len(rest)
}

// A Table gives the ASCII character that each one becomes, or Stop.
type Table [utf8.RuneSelf]byte

// Stop marks a character that a Table leaves to its caller.
const Stop = 0xFF

// NewTable tabulates a function that gives what a character becomes.
func NewTable(replacement func(c byte) []byte) *Table {
	var t Table
	for c := range t {
		t[c] = Stop
		if to := replacement(byte(c)); len(to) == 1 && to[0] < utf8.RuneSelf {
			t[c] = to[0]
		}
	}
	return &t
}

// Translate appends the translation of src up to the first Stop or byte that is not ASCII, and returns its length.
func (t *Table) Translate(dst, src []byte) ([]byte, int) {
	dst = slices.Grow(dst, len(src))
	out, n := dst[len(dst):][:len(src)], 0
	for n < len(src) && src[n] < utf8.RuneSelf && t[src[n]] != Stop {
		out[n] = t[src[n]]
		if n++; n == shortRun/2 && useVectors && len(src) >= n+shortRun {
			n += int(C.ascii_translate(pointer(out[n:]), pointer(src[n:]), C.size_t(len(src)-n), pointer(t[:])))
		}
	}
	return dst[:len(dst)+n], n
}

// A Set of ASCII characters has, for each low half of a byte, one bit for each high half.
type Set [16]byte

// NewSet returns the ASCII characters for which a function is true.
func NewSet(has func(rune) bool) (s Set) {
	for c := range rune(utf8.RuneSelf) {
		if has(c) {
			s[c%16] |= 1 << (c / 16)
		}
	}
	return s
}

// Masks sets bit i%64 of masks[i/64] if text[i] is a member, and clears every other bit.
func (s *Set) Masks(masks []uint64, text []byte) {
	done := 0
	if useVectors && len(text) >= 64 {
		done = len(text)
		C.ascii_masks((*C.uint64_t)(&masks[:(done+63)/64][0]), pointer(text), C.size_t(done), pointer(s[:]))
	}
	clear(masks[(done+63)/64:])
	for i, c := range text[done:] {
		masks[i/64] |= uint64(s[c%16]>>(c/16)&1) << (i % 64)
	}
}

// AppendPlaces appends base plus the number of each bit that is set in some masks.
func AppendPlaces(places []int32, masks []uint64, base int) []int32 {
	if useVectors && len(masks) > 1 {
		count := 0
		for _, mask := range masks {
			count += bits.OnesCount64(mask)
		}
		places = slices.Grow(places, count+C.ASCII_OVERRUN)
		room := places[len(places):cap(places)]
		C.ascii_places((*C.int32_t)(&room[0]), (*C.uint64_t)(&masks[0]), C.size_t(len(masks)), C.int32_t(base), &placesInByte[0])
		return places[:len(places)+count]
	}
	for i, mask := range masks {
		for ; mask != 0; mask &= mask - 1 {
			places = append(places, int32(base+64*i+bits.TrailingZeros64(mask)))
		}
	}
	return places
}

// placesInByte lists the bits of each value, one in each byte.
var placesInByte = func() (lists [256]C.uint64_t) {
	for value := 1; value < len(lists); value++ {
		lists[value] = lists[value&(value-1)]<<8 | C.uint64_t(bits.TrailingZeros(uint(value)))
	}
	return lists
}()
