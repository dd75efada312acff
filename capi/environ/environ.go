// Package environ keeps Go's copy of the environment in step with the host's.
//
// The engine and the vendors' libraries read only Go's copy, which has a lock. The host's has none
// for readers, so it is read in Refresh alone, and never written.
package environ

// #include <stdlib.h>
// char *environ_snapshot(size_t *size);
import "C"

import (
	"os"
	"strings"
	"sync"
	"unsafe"
)

//go:linkname setenvInC runtime._cgo_setenv
var setenvInC unsafe.Pointer

//go:linkname unsetenvInC runtime._cgo_unsetenv
var unsetenvInC unsafe.Pointer

// Through these, os.Setenv would also call C's setenv, and so race the host's own getenv.
func init() { setenvInC, unsetenvInC = nil, nil }

var (
	mu     sync.Mutex
	copied string // The snapshot that Go's copy was last made from.
)

// Refresh makes os.Getenv give what the host's getenv gives. The host may call setenv meanwhile.
func Refresh() {
	mu.Lock()
	defer mu.Unlock()
	var size C.size_t
	text := C.environ_snapshot(&size)
	if text == nil {
		return // There is no memory, which the caller is about to find out.
	}
	defer C.free(unsafe.Pointer(text))
	snapshot := unsafe.String((*byte)(unsafe.Pointer(text)), size)
	if snapshot == copied {
		return
	}
	copied = strings.Clone(snapshot)

	// Running pipelines read the variables, so none that stays is unset on the way.
	present := map[string]bool{}
	for variable := range strings.SplitSeq(copied, "\x00") {
		if name, value, valid := strings.Cut(variable, "="); valid && !present[name] {
			present[name] = true
			_ = os.Setenv(name, value)
		}
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); !present[name] {
			_ = os.Unsetenv(name)
		}
	}
}
