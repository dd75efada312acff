package transform

import (
	"fmt"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// What select, drop and rename share. They choose or name a dict's entries, and copy no values.

var projectionTraits = traits.Set{
	Flow: traits.OneToOne, Index: traits.WrapsFetch, Ranks: traits.InLockstep, Split: traits.SplitAnywhere, KeepsBatches: true,
}

// A projector returns what a step does to dicts of one type.
type projector func(from *column.Type) (ops.Projection, error)

func projectedIndex(s *core.Scope, project projector) core.Index {
	index := s.InputIndex()
	fetch := index.Fetch
	p, _ := project(s.Node.Inputs[0].Example()) // Describe has accepted this type.
	index.Fetch = func(rows []int64, emit core.Emit) {
		fetch(rows, func(c *core.Chunk) { emit(p.Apply(c)) })
	}
	return index
}

func openProjected(s *core.Scope, at *core.Position, project projector) (core.Stream, error) {
	if ops.OpensByIndex(s.Node) {
		return ops.ReadByIndex(s, projectedIndex(s, project), at)
	}
	input, err := s.OpenInput(at)
	if err != nil {
		return nil, err
	}
	var p ops.Projection
	return core.Each(input, func(c *core.Chunk, emit core.Emit) (err error) {
		if c.Fault == nil && c.Data.Type != p.From {
			if p, err = project(c.Data.Type); err != nil {
				c.Release()
				return core.Errorf(core.PlanError, "%s: %s", s.Node.Name, err)
			}
		}
		emit(p.Apply(c))
		return nil
	}), nil
}

// checkColumns demands a dict that has all of names.
func checkColumns(t *column.Type, names []string) error {
	if t.Kind != column.Struct || t.Tuple {
		return fmt.Errorf("the elements are %s, and only a dict has named columns. Use map() to change others", t)
	}
	for _, name := range names {
		if t.FieldIndex(name) < 0 {
			return fmt.Errorf("there is no column %q; the columns are %s", name, column.ListNames(t.Fields))
		}
	}
	return nil
}
