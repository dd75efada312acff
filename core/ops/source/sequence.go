package source

import (
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/ops/hostfn"
	"headrace/core/traits"
)

// Sequence yields what a function of the host's gives for each index below Length. It is read by
// index, and the function is called only once the steps that act on row numbers have done so.
type Sequence struct {
	hostfn.Calls
	Length int64 `json:"length"`
}

// Traits implements core.Op.
func (q *Sequence) Traits() traits.Set {
	return traits.Set{Flow: traits.Source, Code: q.Code(), Neutral: hostfn.NeutralArguments}
}

// Describe implements core.Op.
func (q *Sequence) Describe(n *core.Node) error {
	if q.Length < 0 {
		return fmt.Errorf("length is %d; it must be 0 or more", q.Length)
	}
	n.Length, n.Indexed = q.Length, true
	n.Identify("%d", q.Length)
	return q.DescribeCalls(n)
}

// Index implements core.Indexer.
func (q *Sequence) Index(s *core.Scope) core.Index {
	name := q.Function.Name
	location := core.Location{ID: s.Node.Name, Describe: func(i int64) string { return fmt.Sprintf("index %d of %s", i, name) }}
	records := ops.NewTagger(s, "", location)
	table := core.Table{
		RowBytes: 8,
		Fetch: func(rows []int64, emit core.Emit) {
			indices := column.Make(s.Memory, column.Scalar(column.Int64), len(rows))
			copy(mem.View[int64](indices.Data), rows)
			emit(records.Label(s, &core.Chunk{Data: indices}, rows))
		},
		Load: func(indices core.Stream) core.Stream { return q.Results(s, indices, nil) },
	}
	return core.Index{Table: table, Len: q.Length}
}

// Open implements core.Op.
func (q *Sequence) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return ops.ReadByIndex(s, q.Index(s), at)
}
