package source

import (
	"headrace/arrowio/formats/indexed"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// The rows of a table are in memory already, so only one that no machine could hold is refused.
const mostTableBytes = 1 << 36

// ArrowTable yields the rows of record batches that the caller keeps alive. It is read by index,
// and each fetch is a copy, so no borrowed memory goes further than this step.
type ArrowTable struct {
	Table   func(columns []string) (*indexed.Table, error)
	Columns []string

	table *indexed.Table
}

// Traits implements core.Op.
func (*ArrowTable) Traits() traits.Set { return traits.Set{Flow: traits.Source} }

// Describe implements core.Op.
func (t *ArrowTable) Describe(n *core.Node) (err error) {
	if t.table, err = t.Table(t.Columns); err != nil {
		return err
	}
	n.Element, n.Length, n.Indexed = t.table.Type, t.table.Len(), true
	n.Identify("%d rows of %s", n.Length, n.Element)
	return nil
}

// Project implements rewrite.Projector.
func (t *ArrowTable) Project(names []string) core.Op {
	narrowed := *t
	narrowed.Columns = names
	return &narrowed
}

// index numbers the rows from first on.
func (t *ArrowTable) index(s *core.Scope, first int64) core.Index {
	records := ops.NewTagger(s, "", ops.ElementsOf("from_arrow"))
	return ops.TableIndex(s, t.table, nil, mostTableBytes, []int64{-first, t.table.Len()}, []ops.Tagger{records})
}

// Index implements core.Indexer.
func (t *ArrowTable) Index(s *core.Scope) core.Index { return t.index(s, 0) }

// Open implements core.Op.
func (t *ArrowTable) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return ops.ReadByIndex(s, t.Index(s), at)
}
