package streamcopy

// copyLines copies whole cache lines, at least one, without reading the targets' old contents.
//
//go:noescape
func copyLines(to, from *[Ways]*byte, size int)
