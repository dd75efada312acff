package core

import "sync/atomic"

// Suspects tells a step that elements which it has been given may be wrong: a compressed file's
// checksum comes after its records. The file's error cannot say so, since ignore_errors may lie between.
type Suspects struct {
	later *Suspects // Those of the next step that watches.
	file  atomic.Pointer[string]
}

// WatchSuspects returns what the inputs that s opens from now on will report.
func (s *Scope) WatchSuspects() *Suspects {
	s.Suspects = &Suspects{later: s.Suspects}
	return s.Suspects
}

// Report tells every later step that watches. It must come before the file's error is emitted.
func (s *Suspects) Report(file string) {
	for ; s != nil; s = s.later {
		s.file.CompareAndSwap(nil, &file)
	}
}

// File returns the first file that was reported, or "".
func (s *Suspects) File() string {
	if file := s.file.Load(); file != nil {
		return *file
	}
	return ""
}
