package transform

import (
	"encoding/json"
	"errors"
	"slices"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/rewrite"
	"headrace/core/traits"
)

// Drop leaves some entries out of each dict. It is a Select of the others, once their names are known.
// Its position is its input's.
type Drop struct {
	Names  []string `json:"names" plan:"required"`
	Strict bool     `json:"strict"` // A name that the dicts lack is an error.

	kept []string // nil if only a run can tell.
}

// Traits implements core.Op.
func (*Drop) Traits() traits.Set { return projectionTraits }

// Describe implements core.Op.
func (d *Drop) Describe(n *core.Node) (err error) {
	n.Identify("%q", slices.Sorted(slices.Values(d.Names)))
	if n.Element == nil {
		return nil
	}
	if d.kept, err = d.others(n.Element); err != nil {
		return err
	}
	if n.Element, err = rewrite.Selected(n.Element, d.kept); err == nil {
		n.ReplaceInput(rewrite.Narrow(n.Inputs[0], d.kept))
	}
	return err
}

func (d *Drop) others(t *column.Type) (kept []string, _ error) {
	required := d.Names
	if !d.Strict {
		required = nil
	}
	if err := checkColumns(t, required); err != nil {
		return nil, err
	}
	for _, f := range t.Fields {
		if !slices.Contains(d.Names, f.Name) {
			kept = append(kept, f.Name)
		}
	}
	if kept == nil {
		return nil, errors.New("no column would be left; keep at least one")
	}
	return kept, nil
}

// Project implements rewrite.Projector.
func (d *Drop) Project(names []string) core.Op { return &Drop{Names: d.Names, kept: names} }

// Arguments implements rewrite.Restater, since the reader may no longer give the columns that are named.
func (d *Drop) Arguments() map[string]json.RawMessage {
	names, _ := json.Marshal(d.Names) // They are strings.
	strict, _ := json.Marshal(d.Strict && d.kept == nil)
	return map[string]json.RawMessage{"names": names, "strict": strict}
}

// Index implements core.Indexer.
func (d *Drop) Index(s *core.Scope) core.Index { return projectedIndex(s, d.projection) }

// Open implements core.Op.
func (d *Drop) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return openProjected(s, at, d.projection)
}

func (d *Drop) projection(from *column.Type) (_ ops.Projection, err error) {
	others := Select{Names: d.kept}
	if d.kept == nil {
		if others.Names, err = d.others(from); err != nil {
			return ops.Projection{}, err
		}
	}
	return others.projection(from)
}
