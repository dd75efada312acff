package core

// A Position is where a stream resumes: a step's own counters, and the positions of what feeds it.
// nil is the beginning. Steps that keep nothing between elements pass their input's position on
// as it is, so rewrites and added prefetching never change one. Positions are immutable.
type Position struct {
	Counts []int64
	Inputs []*Position
	Files  string // Of a dataset that a function returned: see InnerFiles.
	Saved  []byte // What a step's function carries from one element to the next, in a form of its own.

	readNested bool // Version 1 nested at any depth, and its checksum is of that form.
}

// At returns the position of a step with one input.
func At(input *Position, counts ...int64) *Position {
	return &Position{Counts: counts, Inputs: []*Position{input}}
}

// ErrPosition reports a position that no run of this plan could have saved.
var ErrPosition = Errorf(StateError, "the state's position does not fit this pipeline or its data. "+
	"Load a state exactly as state_dict() gave it, into the pipeline that saved it.")

// Read fills counts, which it leaves alone at the beginning.
func (p *Position) Read(counts ...*int64) error {
	if p == nil {
		return nil
	}
	if len(p.Counts) != len(counts) {
		return ErrPosition
	}
	for i, n := range p.Counts {
		if n < 0 {
			return ErrPosition
		}
		*counts[i] = n
	}
	return nil
}

// Input returns the position of the i-th input.
func (p *Position) Input(i int) *Position {
	if p == nil || i >= len(p.Inputs) {
		return nil
	}
	return p.Inputs[i]
}

// A Mark gives the position just after each element of a chunk. It holds no columns, and stays
// valid after the chunk is released. Positions are built only when a state is asked for.
type Mark func(element int) *Position

// Counting returns the mark of a chunk whose step keeps only a count, which was before at its start.
func Counting(before int64) Mark {
	return func(i int) *Position { return &Position{Counts: []int64{before + int64(i) + 1}} }
}

// From returns the mark of the part of a chunk that begins at an element.
func (m Mark) From(first int) Mark {
	if first == 0 || m == nil {
		return m
	}
	return func(i int) *Position { return m(first + i) }
}

// A Point is a position that has not been built yet.
type Point struct {
	mark    Mark
	element int
}

// After returns the point just after an element.
func (m Mark) After(element int) Point { return Point{m, element} }

// PointAt returns the point of a known position.
func PointAt(p *Position) Point { return Point{mark: func(int) *Position { return p }} }

// Position builds the position.
func (p Point) Position() *Position { return p.mark(p.element) }
