package hostfn

import (
	"slices"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
)

// How far to look for the type of a blank: a None or an empty list, to which the host could give only
// a guess. Neither depends on any option, since they decide the type of the output.
const (
	mostResultsForBlanks = 100
	mostBytesForBlanks   = 16 << 20
)

// typingBlanks takes over results, and gives each blank in the first of them the type that a later one
// has in its place. Where there is no blank it reads nothing ahead.
func typingBlanks(s *core.Scope, results core.Stream) core.Stream {
	// The next element of a generator or a stream may have to wait until this one has been used.
	if slices.ContainsFunc(s.Node.Steps(), func(n *core.Node) bool { return len(n.Inputs) == 0 && n.CallsHost && !n.Indexed }) {
		return results
	}
	return &blanksStream{scope: s, input: results}
}

type blanksStream struct {
	scope *core.Scope
	input core.Stream
	begun bool // The first result that is no failure has been seen.
	held  []*core.Chunk
	err   error // Comes after held.
}

func (b *blanksStream) Next() (*core.Chunk, error) {
	if len(b.held) > 0 {
		c := b.held[0]
		b.held = b.held[1:]
		return c, nil
	} else if b.err != nil {
		return nil, b.err
	}
	c, err := b.input.Next()
	if b.begun || err != nil || c.Fault != nil {
		return c, err
	}
	b.begun = true
	first := c.Slice(0, 1)
	rows := first.Rows(b.scope.Memory)
	defer rows.Release()
	defer first.Release()
	if !hasBlank(&rows) {
		return c, nil
	}
	if c.Len() > 1 {
		b.held = append(b.held, c.Slice(1, c.Len()))
	}
	c.Release()
	typed := rows.Retain()
	b.lookAhead(&typed)
	return ops.Rebatch(b.scope, first, typed), nil
}

// lookAhead adds to held until first has no blanks left, or it has seen enough.
func (b *blanksStream) lookAhead(first *column.Column) {
	done := map[string]bool{}
	chunk, row := 0, 0
	for seen, size := 1, 0; seen < mostResultsForBlanks && size < mostBytesForBlanks; seen++ {
		if chunk == len(b.held) {
			var c *core.Chunk
			if c, b.err = b.input.Next(); b.err != nil {
				return
			}
			b.held = append(b.held, c)
		}
		later := b.held[chunk].Slice(row, row+1)
		if row++; row == b.held[chunk].Len() {
			chunk, row = chunk+1, 0
		}
		left := true
		if later.Fault == nil {
			rows := later.Rows(b.scope.Memory)
			size, left = size+rows.Size(), b.adopt(first, &rows, "", done)
			rows.Release()
		}
		if later.Release(); !left {
			return
		}
	}
}

// adopt converts the blanks in c for which later has a value, adds their paths to done, and reports
// whether any is left.
func (b *blanksStream) adopt(c, later *column.Column, path string, done map[string]bool) (left bool) {
	if c.Type.Kind == column.Struct {
		fields := slices.Clone(c.Type.Fields)
		for i, f := range fields {
			if j := later.Type.FieldIndex(f.Name); j >= 0 {
				left = b.adopt(&c.Children[i], &later.Children[j], path+c.Type.FieldLabel(i), done) || left
				fields[i].Type = c.Children[i].Type
			}
		}
		c.Type = column.StructOf(fields, c.Type.Tuple)
		return left
	}
	if done[path] || !hasBlank(c) {
		return false
	} else if hasBlank(later) || later.Nulls() > 0 {
		return true
	}
	if typed, err := column.Convert(b.scope.Memory, c, later.Type); err == nil {
		c.Release()
		*c = typed
	}
	done[path] = true
	return false
}

// hasBlank looks for the host's guesses: None is a null string, and an empty list holds int64.
func hasBlank(c *column.Column) bool {
	switch {
	case c.Type.Elem != nil:
		items := c.Values()
		defer items.Release()
		return items.Type.Kind != column.Struct && hasBlank(&items)
	case c.Type == column.Scalar(column.String):
		return c.Len > 0 && c.Nulls() == c.Len
	case c.Type == column.Scalar(column.Int64):
		return c.Len == 0
	}
	return slices.ContainsFunc(c.Children, func(field column.Column) bool { return hasBlank(&field) })
}

func (b *blanksStream) Close() {
	b.input.Close()
	core.ReleaseAll(b.held)
}
