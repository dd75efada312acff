package source

import (
	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// Slices yields the rows of arrays that the caller keeps alive. It is read by index, and each
// fetch is a copy, so no borrowed memory goes further than this step.
type Slices struct {
	Rows column.Column

	// Strided has those of Rows' columns, beneath its tuples and dicts, whose data lies otherwise than
	// they say.
	Strided map[*column.Column]*column.Strided
}

// Traits implements core.Op.
func (*Slices) Traits() traits.Set { return traits.Set{Flow: traits.Source} }

// Describe implements core.Op.
func (t *Slices) Describe(n *core.Node) error {
	n.Element, n.Length, n.Indexed = t.Rows.Type, int64(t.Rows.Len), true
	n.Identify("%d rows of %s", t.Rows.Len, t.Rows.Type)
	return nil
}

// Index implements core.Indexer.
func (t *Slices) Index(s *core.Scope) core.Index {
	records := ops.NewTagger(s, "", ops.ElementsOf(s.Node.Name))
	return core.Index{Len: int64(t.Rows.Len), Table: core.Table{
		RowBytes: t.Rows.Size() / max(t.Rows.Len, 1),
		Fetch: func(rows []int64, emit core.Emit) {
			emit(records.Label(s, &core.Chunk{Data: t.copyRows(s, &t.Rows, rows)}, rows))
		},
	}}
}

func (t *Slices) copyRows(s *core.Scope, c *column.Column, rows []int64) column.Column {
	if strided := t.Strided[c]; strided != nil {
		return strided.Gather(s.Memory, rows)
	}
	if len(t.Strided) > 0 && c.Type.Kind == column.Struct {
		out := column.Column{Type: c.Type, Len: len(rows), Children: make([]column.Column, len(c.Children))}
		for i := range c.Children {
			out.Children[i] = t.copyRows(s, &c.Children[i], rows)
		}
		return out
	}
	run := 1
	for run < len(rows) && rows[run] == rows[0]+int64(run) {
		run++
	}
	if run == len(rows) {
		return column.Own(s.Memory, c.Slice(int(rows[0]), int(rows[0])+run))
	}
	picks := make([]column.Pick, len(rows))
	for i, row := range rows {
		picks[i] = column.Pick(row)
	}
	return column.Gather(s.Memory, []*column.Column{c}, picks)
}

// CopyRuns implements ops.RunCopier.
func (t *Slices) CopyRuns(s *core.Scope, firsts []int64, n int) column.Column {
	return t.copyRuns(s, &t.Rows, firsts, n)
}

func (t *Slices) copyRuns(s *core.Scope, c *column.Column, firsts []int64, n int) column.Column {
	width := c.Type.RowWidth()
	switch plain := t.Strided[c] == nil && c.Valid.Bytes == nil; {
	case plain && c.Type.Kind == column.Struct:
		out := column.Column{Type: c.Type, Len: len(firsts) * n, Children: make([]column.Column, len(c.Children))}
		for i := range c.Children {
			out.Children[i] = t.copyRuns(s, &c.Children[i], firsts, n)
		}
		return out
	case plain && width > 0 && c.Flat().Valid.Bytes == nil:
		out := column.Make(s.Memory, c.Type, len(firsts)*n)
		to, from := out.Flat().Data.Bytes, c.Flat().Data.Bytes
		for i, first := range firsts {
			copy(to[i*n*width:][:n*width], from[int(first)*width:])
		}
		return out
	}
	rows := make([]int64, 0, len(firsts)*n)
	for _, first := range firsts {
		for i := range int64(n) {
			rows = append(rows, first+i)
		}
	}
	return t.copyRows(s, c, rows)
}

// Open implements core.Op.
func (t *Slices) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return ops.ReadByIndex(s, ops.FusedIndex(s, t.Index(s)), at)
}

// Free implements core.Freer.
func (t *Slices) Free() { t.Rows.Release() }
