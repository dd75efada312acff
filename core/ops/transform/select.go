package transform

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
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
func (*Select) Traits() traits.Set { return projectionTraits }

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
func (l *Select) Index(s *core.Scope) core.Index { return projectedIndex(s, l.projection) }

// Open implements core.Op.
func (l *Select) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return openProjected(s, at, l.projection)
}

func (l *Select) projection(from *column.Type) (ops.Projection, error) {
	to, err := rewrite.Selected(from, l.Names)
	if err != nil {
		return ops.Projection{}, err
	}
	return ops.NewProjection(from, to), nil
}
