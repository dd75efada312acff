package core

import (
	"sync"

	"headrace/arrowio/column"
)

// A ResultType is the type that a function's first result fixed for the rest of a run.
// States keep it, because the first result after a restore is not the run's first.
type ResultType struct {
	mu           sync.Mutex
	fixed, saved *column.Type
}

// ResultType returns the step's result type, which all the passes of a run share.
func (s *Scope) ResultType() *ResultType {
	if !s.Inner {
		return s.resultTypes[s.Node]
	} else if t := s.dryRun(); t != nil && t.resultTypes[s.Node] != nil {
		return t.resultTypes[s.Node]
	}
	return &ResultType{}
}

// Fix returns the type that results must have. The first call settles it: as the type in the
// restored state if fits accepts that, so that edited code still resumes, and otherwise as own.
// A saved type with no mask at all takes own's, since version 1 marked none.
func (g *ResultType) Fix(own *column.Type, fits func(*column.Type) bool) *column.Type {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.fixed == nil {
		if g.fixed = own; g.saved != nil && fits(g.saved) {
			if g.fixed = g.saved; !g.saved.Contains((*column.Type).IsMask) {
				g.fixed = g.saved.WithMasksOf(own)
			}
		}
	}
	return g.fixed
}

func (g *ResultType) current() *column.Type {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.fixed == nil {
		return g.saved
	}
	return g.fixed
}
