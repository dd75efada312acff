// Package environ reads the environment of the host process.
package environ

// #include <stdlib.h>
import "C"

import "unsafe"

// Get returns a variable as it is now, or "". os.Getenv sees only a copy from when Go was loaded.
func Get(name string) string {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return C.GoString(C.getenv(text))
}
