// Command capi is the shared library, built with -buildmode=c-shared.
//
// It must not use cgo itself. If it did, Go would want a generated header from every package that
// does, and would compile all their C again at each build, zstd's included.
package main

import _ "headrace/capi/exports"

func main() {}
