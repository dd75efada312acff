// Package streamcopy copies scattered ranges that are not in the CPU's cache, to memory that nobody reads soon.
//
// It is assembly and not C, so that a fault in a mapped file is Go's to recover from.
package streamcopy

import "unsafe"

// Ways is how many ranges are copied side by side. Each has the CPU's prefetcher follow it, so their waits overlap.
const Ways = 4

// Least is the size from which a range is worth it.
const Least = 1024

const line = 64

// Copy fills each of dst from the start of its src. None of dst may be shorter than Least.
func Copy(dst, src *[Ways][]byte) {
	var to, from [Ways]*byte
	var heads [Ways]int
	size := len(dst[0])
	for i := range dst {
		_ = src[i][len(dst[i])-1]
		heads[i] = int(-uintptr(unsafe.Pointer(&dst[i][0])) % line)
		to[i], from[i], size = &dst[i][heads[i]], &src[i][heads[i]], min(size, (len(dst[i])-heads[i])/line*line)
	}
	copyLines(&to, &from, size)
	for i, head := range heads {
		copy(dst[i][:head], src[i])
		copy(dst[i][head+size:], src[i][head+size:])
	}
}
