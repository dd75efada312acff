package fromarrow

import (
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/mem"
)

// Decode implements indexed.Decoder for parts whose Data is an *Array. It reads only the bytes that
// the rows need, and checks each offset and index that it meets.
func (l *Layout) Decode(r *indexed.Reader, parts []any, runs []indexed.Run) (column.Column, error) {
	arrays := make([]*Array, len(parts))
	for i, part := range parts {
		arrays[i] = part.(*Array)
	}
	return l.read(choose(r, arrays, runs))
}

// A selection is some rows of arrays that have one layout. Each run lies within its array's Len.
type selection struct {
	*indexed.Reader
	arrays []*Array
	runs   []indexed.Run
	n      int
}

func choose(r *indexed.Reader, arrays []*Array, runs []indexed.Run) *selection {
	return &selection{r, arrays, runs, indexed.Count(runs)}
}

// child returns rows of one child of each array.
func (s *selection) child(child int, runs []indexed.Run) *selection {
	return choose(s.Reader, s.children(child), runs)
}

func (s *selection) children(child int) []*Array {
	arrays := make([]*Array, len(s.arrays))
	for i, a := range s.arrays {
		arrays[i] = &a.Children[child]
	}
	return arrays
}

// gather reads runs from one buffer of width bytes a row.
func (s *selection) gather(buffer, width int, runs []indexed.Run) (mem.Buffer, error) {
	regions := make([]indexed.Region, len(s.arrays))
	for i, a := range s.arrays {
		regions[i] = a.Buffers[buffer].Skip(a.Offset * width)
	}
	return s.Gather(regions, runs, width)
}

var errShortChild = formats.Damaged("an array is shorter than its parent needs")

func (l *Layout) read(s *selection) (column.Column, error) {
	if l.form == nothing {
		return nulls(s.Reader, l.Type, s.n)
	}
	out := column.Column{Type: l.stored, Len: s.n}
	var err error
	if l.hasValidity() && slices.ContainsFunc(s.arrays, func(a *Array) bool { return a.HasNulls }) {
		if out.Valid, err = s.bits(0); err == nil && out.Nulls() == 0 {
			out.Valid.Release()
			out.Valid = mem.Buffer{}
		}
	}
	if err == nil {
		err = l.fill(s, &out)
	}
	if err != nil {
		out.Release()
		return column.Column{}, err
	}
	if l.Type.FixedShape() && l.stored.Kind != column.Tensor {
		// A null row takes no room in the storage, and a whole tensor here.
		if err := s.Charge(out.Nulls(), minRowBytes(l.Type)); err != nil {
			out.Release()
			return column.Column{}, err
		}
	}
	return l.interpret(s.Memory, out)
}

// fill gives out, which has its validity, the rest. It may leave parts in out with an error.
func (l *Layout) fill(s *selection, out *column.Column) (err error) {
	switch l.form {
	case bits:
		out.Data, err = s.bits(1)
		return err
	case fixed:
		return l.fillFixed(s, out)
	case binary, list:
		return l.fillOffsets(s, out)
	case binaryView:
		return fillViews(s, out)
	case listView:
		return l.fillListViews(s, out)
	case fixedList:
		return l.fillFixedLists(s, out)
	case structure:
		return l.fillFields(s, out)
	case dictionary:
		return l.fillFromDictionary(s, out)
	case runEnds:
		return l.fillFromRuns(s, out)
	}
	return l.fillUnion(s, out)
}

func (l *Layout) addChild(child int, s *selection, out *column.Column) error {
	c, err := l.Children[child].read(s)
	out.Children = append(out.Children, c)
	return err
}

func (l *Layout) fillFields(s *selection, out *column.Column) (err error) {
	if err := s.Charge(s.n, 1); err != nil {
		return err
	}
	out.Children, err = s.Fields(len(l.stored.Fields), func(r *indexed.Reader, i int) (c column.Column, err error) {
		err = errShortChild
		if !slices.ContainsFunc(s.arrays, func(a *Array) bool { return a.Children[i].Len < a.Len }) {
			c, err = l.Children[i].read(&selection{r, s.children(i), s.runs, s.n})
		}
		if e := (*column.RowError)(nil); errors.As(err, &e) {
			e.Field = fmt.Sprintf("[%q]%s", l.stored.Fields[i].Name, e.Field)
			return c, e
		} else if err != nil {
			return c, fmt.Errorf("in %q, %w", l.stored.Fields[i].Name, err)
		}
		return c, nil
	})
	return err
}

func (l *Layout) fillFixedLists(s *selection, out *column.Column) error {
	var runs []indexed.Run
	for _, run := range s.runs {
		if l.width > 0 && run.To > s.arrays[run.Source].Children[0].Len/l.width {
			return errShortChild
		}
		runs = indexed.Append(runs, run.Source, run.From*l.width, run.To*l.width)
	}
	if err := l.addChild(0, s.child(0, runs), out); err != nil {
		return err
	} else if l.stored.Kind == column.List {
		return evenOffsets(s, l.width, out)
	}
	out.Children[0] = flattened(s.Memory, out.Children[0])
	return nil
}

// nulls is column.Nulls within the budget.
func nulls(r *indexed.Reader, t *column.Type, n int) (column.Column, error) {
	if err := r.Charge(n, minRowBytes(t)); err != nil {
		return column.Column{}, err
	}
	return column.Nulls(r.Memory, t, n), nil
}

// minRowBytes returns what a null row takes, or enough to exceed any budget.
func minRowBytes(t *column.Type) int {
	size := float64(1 + max(t.Kind.Width(), 8) + 4*len(t.Shape))
	if t.FixedShape() {
		size += float64(column.Product(t.Shape)) * float64(minRowBytes(t.Elem))
	}
	for _, f := range t.Fields {
		size += float64(minRowBytes(f.Type))
	}
	return int(min(size, 1<<60))
}
