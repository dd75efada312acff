//go:build !amd64

package streamcopy

import "unsafe"

func copyLines(to, from *[Ways]*byte, size int) {
	for i := range to {
		copy(unsafe.Slice(to[i], size), unsafe.Slice(from[i], size))
	}
}
