package ops

// A FileInterleaver is a source that may take its records from several files in turn.
type FileInterleaver interface {
	// InterleavesFiles reports whether it does.
	InterleavesFiles() bool
}
