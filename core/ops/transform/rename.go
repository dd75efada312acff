package transform

import (
	"fmt"
	"maps"
	"slices"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// Rename gives some entries of each dict new names, all at once, and keeps their order. Its position is its input's.
type Rename struct {
	Mapping map[string]string `json:"mapping" plan:"required"`
}

// Traits implements core.Op.
func (*Rename) Traits() traits.Set { return projectionTraits }

// Describe implements core.Op.
func (r *Rename) Describe(n *core.Node) (err error) {
	n.Identify("%q", r.Mapping)
	if n.Element != nil {
		n.Element, err = r.renamed(n.Element)
	}
	return err
}

func (r *Rename) renamed(t *column.Type) (*column.Type, error) {
	if err := checkColumns(t, slices.Sorted(maps.Keys(r.Mapping))); err != nil {
		return nil, err
	}
	fields, taken := slices.Clone(t.Fields), map[string]bool{}
	for i := range fields {
		f := &fields[i]
		if name, ok := r.Mapping[f.Name]; ok {
			f.Name = name
		}
		if taken[f.Name] {
			return nil, fmt.Errorf("two columns would be named %q; drop or rename the other too", f.Name)
		}
		taken[f.Name] = true
	}
	return column.StructOf(fields, false), nil
}

// Index implements core.Indexer.
func (r *Rename) Index(s *core.Scope) core.Index { return projectedIndex(s, r.projection) }

// Open implements core.Op.
func (r *Rename) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return openProjected(s, at, r.projection)
}

func (r *Rename) projection(from *column.Type) (ops.Projection, error) {
	to, err := r.renamed(from)
	if err != nil {
		return ops.Projection{}, err
	}
	return ops.NewRenaming(from, to), nil
}
