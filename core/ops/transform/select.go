package transform

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"headrace/core"
	"headrace/core/ops"
	"headrace/core/rewrite"
	"headrace/core/traits"
)

// Select keeps some entries of each dict, in the order given. Where it can, it also stops the reader
// from reading the others. Its position is its input's.
type Select struct {
	Names []string `json:"names"`
}

// Traits implements core.Op.
func (*Select) Traits() traits.Set {
	return traits.Set{Flow: traits.OneToOne, Index: traits.WrapsFetch, Ranks: traits.InLockstep, Split: traits.SplitAnywhere, KeepsBatches: true}
}

// Describe implements core.Op.
func (l *Select) Describe(n *core.Node) (err error) {
	if len(l.Names) == 0 {
		return errors.New("no column is named; name at least one")
	}
	for i, name := range l.Names {
		if slices.Index(l.Names, name) < i {
			return fmt.Errorf("the column %q is named twice; name each once", name)
		}
	}
	n.Identify("%q", l.Names)
	if n.Element == nil {
		return nil
	}
	if n.Element, err = rewrite.Selected(n.Element, l.Names); err != nil {
		return err
	}
	n.ReplaceInput(rewrite.Narrow(n.Inputs[0], l.Names))
	return nil
}

// Project implements rewrite.Projector.
func (*Select) Project(names []string) core.Op { return &Select{Names: names} }

// Arguments implements rewrite.Restater, since a later select may have left it fewer names.
func (l *Select) Arguments() map[string]json.RawMessage {
	names, _ := json.Marshal(l.Names) // They are strings.
	return map[string]json.RawMessage{"names": names}
}

// Index implements core.Indexer.
func (l *Select) Index(s *core.Scope) core.Index {
	index := s.InputIndex()
	fetch, p := index.Fetch, ops.NewProjection(s.Node.Inputs[0].Example(), s.Node.Example())
	index.Fetch = func(rows []int64, emit core.Emit) {
		fetch(rows, func(c *core.Chunk) { emit(p.Apply(c)) })
	}
	return index
}

// Open implements core.Op.
func (l *Select) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	if ops.OpensByIndex(s.Node) {
		return ops.ReadByIndex(s, l.Index(s), at)
	}
	input, err := s.OpenInput(at)
	if err != nil {
		return nil, err
	}
	var p ops.Projection
	return core.Each(input, func(c *core.Chunk, emit core.Emit) error {
		if c.Fault == nil && c.Data.Type != p.From {
			to, err := rewrite.Selected(c.Data.Type, l.Names)
			if err != nil {
				c.Release()
				return core.Errorf(core.PlanError, "%s: %s", s.Node.Name, err)
			}
			p = ops.NewProjection(c.Data.Type, to)
		}
		emit(p.Apply(c))
		return nil
	}), nil
}
