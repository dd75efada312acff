package core

// An Indexer is an Op that can act on row numbers, so that nothing is read in vain.
// Index is used only where the node's properties say Indexed.
type Indexer interface {
	Index(s *Scope) Index
}

// An Index is a choice and order of the rows of a Table.
type Index struct {
	Table
	Len int64

	// Locate replaces places in the index with rows of the table. nil leaves them as they are.
	Locate func(places []int64)
}

// A Table is a source whose rows can be fetched in any order, from many goroutines.
type Table struct {
	// Fetch emits one element for each row, without marks, in memory that the run owns.
	Fetch func(rows []int64, emit Emit)

	// Load, if set, means that Fetch gives only the rows' numbers. It takes over their stream, and
	// returns that of the elements. It is for rows that the host's threads must fetch.
	Load func(numbers Stream) Stream

	// SizeOf, if set, returns the size of one row, where rows differ and that is known without reading.
	SizeOf func(row int64) int

	RowBytes int  // About how large a row is.
	Waits    bool // Fetching reads files, so a job of a whole batch would be too coarse.
	Sweep    int  // Rows out of order are best fetched about this many at a time, if that is more.

	RemoteRows int // If not 0, fetching waits for a network, and a job should take this many rows.
}

// Then returns the index of n elements whose places locate turns into places in x.
func (x Index) Then(n int64, locate func(places []int64)) Index {
	inner := x.Locate
	x.Len, x.Locate = n, locate
	if inner != nil {
		x.Locate = func(places []int64) {
			locate(places)
			inner(places)
		}
	}
	return x
}

// InputIndex returns the index of the step's input.
func (s *Scope) InputIndex() Index {
	input := *s
	input.Node = s.Node.Inputs[0]
	return input.Node.Op.(Indexer).Index(&input)
}
