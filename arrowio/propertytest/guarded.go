package propertytest

import (
	"os"
	"syscall"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

// Guarded returns values that end where reading or writing faults.
func Guarded[T any](t testing.TB, n int) []T {
	size, page := n*int(unsafe.Sizeof(*new(T))), os.Getpagesize()
	end := (size/page + 1) * page
	mapping, err := syscall.Mmap(-1, 0, end+page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, syscall.Munmap(mapping)) })
	require.NoError(t, syscall.Mprotect(mapping[end:], syscall.PROT_NONE))
	return unsafe.Slice((*T)(unsafe.Pointer(&mapping[end-size])), n)
}
