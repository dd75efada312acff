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
func (r *ResultType) Fix(own *column.Type, fits func(*column.Type) bool) *column.Type {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fixed == nil {
		if r.fixed = own; r.saved != nil && fits(r.saved) {
			if r.fixed = r.saved; !r.saved.Contains((*column.Type).IsMask) {
				r.fixed = r.saved.WithMasksOf(own)
			}
		}
	}
	return r.fixed
}

func (r *ResultType) current() *column.Type {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fixed == nil {
		return r.saved
	}
	return r.fixed
}

// suggest offers a type that was fixed in another process. The first suggestion stays.
func (r *ResultType) suggest(t *column.Type) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.saved == nil {
		r.saved = t
	}
}

// InputResultTypes returns the ResultType of each of the steps that shape the step's input.
func (s *Scope) InputResultTypes() (types []column.Declared) {
	for _, n := range shapingSteps(s.Node.Inputs[0]) {
		var fixed column.Declared
		if r := s.resultTypeOf(n); r != nil {
			fixed.Type = r.current()
		}
		types = append(types, fixed)
	}
	return types
}

// RestoreInputResultTypes takes what InputResultTypes gave, before the input is opened part-way.
func (s *Scope) RestoreInputResultTypes(types []column.Declared) {
	for i, n := range shapingSteps(s.Node.Inputs[0]) {
		if r := s.resultTypeOf(n); r != nil && i < len(types) && types[i].Type != nil {
			r.mu.Lock()
			r.saved = types[i].Type
			r.mu.Unlock()
		}
	}
}

// resultTypeOf returns nil for a step of a dataset that a function returned.
func (s *Scope) resultTypeOf(n *Node) *ResultType {
	if t := s.dryRun(); t != nil {
		return t.resultTypes[n]
	}
	return s.resultTypes[n]
}
