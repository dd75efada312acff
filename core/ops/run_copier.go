package ops

import (
	"slices"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/traits"
)

// A RunCopier is a source whose rows lie in memory and cannot fail, so that it copies a run of them as one.
type RunCopier interface {
	// CopyRuns returns the n rows from each of firsts on.
	CopyRuns(s *core.Scope, firsts []int64, n int) column.Column
}

// CopyRunsOfInput returns a function that copies the n elements of the step's input from each of some places
// on, and reports whether it could. It can where they are consecutive rows of a RunCopier.
func CopyRunsOfInput(s *core.Scope, n int) func(places []int64) (column.Column, bool) {
	source := s.Node.Inputs[0]
	keepOrder := []traits.Flow{traits.PassThrough, traits.Prefix, traits.Subset}
	for source.Traits.Index == traits.Renumbers && slices.Contains(keepOrder, source.Traits.Flow) {
		source = source.Inputs[0]
	}
	copier, ok := source.Op.(RunCopier)
	if !ok {
		return func([]int64) (column.Column, bool) { return column.Column{}, false }
	}
	locate := s.InputIndex().Locate
	return func(places []int64) (column.Column, bool) {
		if locate == nil {
			return copier.CopyRuns(s, places, n), true
		}
		firsts, lasts := slices.Clone(places), slices.Clone(places)
		for i := range lasts {
			lasts[i] += int64(n - 1)
		}
		locate(firsts)
		locate(lasts)
		for i := range firsts {
			if lasts[i]-firsts[i] != int64(n-1) {
				return column.Column{}, false
			}
		}
		return copier.CopyRuns(s, firsts, n), true
	}
}
