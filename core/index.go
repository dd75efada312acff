package core

import (
	"context"
	"slices"
)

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

// builtIndices is the context's key for the indices that one outermost call of FlatIndices has met.
type builtIndices struct{}

// FlatIndices returns the FlatIndex of every input. A dataset that is reached by many paths is
// indexed once, or one that is joined to itself again and again would take exponential time.
func (s *Scope) FlatIndices() []Index {
	joining := *s
	built, nested := s.Context.Value(builtIndices{}).(map[*Node]Index)
	if !nested {
		built = map[*Node]Index{}
		joining.Context = context.WithValue(s.Context, builtIndices{}, built)
	}
	indices := make([]Index, len(s.Node.Inputs))
	for i, input := range s.Node.Inputs {
		if _, known := built[input]; !known {
			built[input] = joining.FlatIndex(i)
		}
		indices[i] = built[input]
	}
	return indices
}

// FlatIndex returns the index of one of the step's inputs, with a Fetch that takes places. Its Locate
// changes nothing, and only tells that rows may be out of order. The input must call no function.
func (s *Scope) FlatIndex(input int) Index {
	child := *s
	child.Node = s.Node.Inputs[input]
	index := child.Node.Op.(Indexer).Index(&child)
	flat := Index{Table: index.Table, Len: index.Len}
	if index.Locate != nil {
		flat.Locate = func([]int64) {}
		if index.SizeOf != nil {
			flat.SizeOf = func(place int64) int {
				row := []int64{place}
				index.Locate(row)
				return index.SizeOf(row[0])
			}
		}
	}
	flat.Fetch = func(places []int64, emit Emit) {
		rows := slices.Clone(places)
		if index.Locate != nil {
			index.Locate(rows)
		}
		index.Fetch(rows, emit)
		if len(s.Node.Inputs) > 1 && !s.Inner {
			s.countFetched(child.Node, len(rows))
		}
	}
	return flat
}

// countFetched counts elements for the steps that Open does not reach, behind a join of indices.
func (s *Scope) countFetched(step *Node, n int) {
	for s.stages[step].AddElements(n); len(step.Inputs) == 1; s.stages[step].AddElements(n) {
		step = step.Inputs[0]
	}
}
