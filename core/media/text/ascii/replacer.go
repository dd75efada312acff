package ascii

/*
#cgo noescape ascii_replace
#cgo nocallback ascii_replace
#include "ascii.h"
*/
import "C"

import (
	"bytes"
	"slices"
)

// MaxReplacement is the most bytes that a Replacer can put in the place of one.
const MaxReplacement = 4

// A Replacer replaces one character, such as the space, that may be too frequent to search for.
type Replacer struct {
	old  byte
	size int
	// The vector loop puts 8 bytes of text before these, and picks from the 16 by which of the 8 are old.
	replacement [8]byte
	picks       [256][8 * MaxReplacement]byte
}

// NewReplacer returns the replacer of a character by at most MaxReplacement bytes.
func NewReplacer(old byte, replacement string) *Replacer {
	r := &Replacer{old: old, size: len(replacement)}
	copy(r.replacement[:], replacement)
	for found := range r.picks {
		picks := r.picks[found][:0]
		for i := range byte(8) {
			if found>>i&1 == 0 {
				picks = append(picks, i)
			} else {
				picks = append(picks, []byte{8, 9, 10, 11}[:r.size]...)
			}
		}
	}
	return r
}

// Append appends src with the replacements made.
func (r *Replacer) Append(dst, src []byte) []byte {
	if whole := len(src) &^ 7; useVectors && whole >= shortRun {
		size := len(src) + bytes.Count(src, []byte{r.old})*(r.size-1)
		dst = slices.Grow(dst, size+len(r.picks[0]))
		written := C.ascii_replace(pointer(dst[len(dst):cap(dst)]), pointer(src), C.size_t(whole), C.uint8_t(r.old),
			pointer(r.replacement[:]), C.int(r.size), pointer(r.picks[0][:]))
		dst, src = dst[:len(dst)+int(written)], src[whole:]
	}
	for _, c := range src {
		if c == r.old {
			dst = append(dst, r.replacement[:r.size]...)
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}
