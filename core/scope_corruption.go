package core

import "sync/atomic"

// A CorruptionFlag tells a step that elements which it has been given may be wrong: a compressed file's
// checksum comes after its records. The file's error cannot say so, since ignore_errors may lie between.
type CorruptionFlag struct {
	later *CorruptionFlag // That of the next step that watches.
	file  atomic.Pointer[string]
}

// WatchCorruption returns what the inputs that s opens from now on will report.
func (s *Scope) WatchCorruption() *CorruptionFlag {
	s.Corruption = &CorruptionFlag{later: s.Corruption}
	return s.Corruption
}

// Report tells every later step that watches. It must come before the file's error is emitted.
func (f *CorruptionFlag) Report(file string) {
	for ; f != nil; f = f.later {
		f.file.CompareAndSwap(nil, &file)
	}
}

// File returns the first file that was reported, or "".
func (f *CorruptionFlag) File() string {
	if file := f.file.Load(); file != nil {
		return *file
	}
	return ""
}
