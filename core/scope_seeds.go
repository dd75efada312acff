package core

import (
	"context"

	"headrace/core/random"
)

// ordinals gives each random step of a pipeline its number, in the order written. A step that feeds
// several others has one number, so all of them see the same order and draws. A step that only seeds
// its function's processes counts down from -1, so that the choice of an executor changes no other step's draws.
type ordinals map[*Node]int

func numberRandomSteps(root *Node) ordinals {
	numbers, next, seeders := ordinals{}, 0, 0
	for _, n := range root.Steps() {
		switch _, seen := numbers[n.original]; {
		case seen:
		case n.Draws():
			numbers[n.original] = next
			next += n.RandomSteps - n.firstRandom
		case n.original.SeedsHost:
			seeders++
			numbers[n.original] = -seeders
		}
	}
	return numbers
}

// InputSeeds returns a hash of the seeds that the step's inputs derive from the pipeline's. Their
// output is the same in any two runs where it, the epoch and the pass are.
func (s *Scope) InputSeeds() (hash uint64) {
	for _, n := range s.Node.Steps() {
		if n.Draws() {
			hash = random.HashAll(hash, s.Seed, uint64(s.ordinals[n.original]))
		}
	}
	return hash
}

// OpenInner opens a dataset that a function returned. Its random steps are numbered afresh.
func (s *Scope) OpenInner(n *Node, at *Position) (Stream, error) {
	inner := *s
	inner.Inner, inner.ordinals = true, nil
	return inner.Open(n, at)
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
		rows := append([]int64(nil), places...)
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
