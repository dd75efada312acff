package annotation

import (
	"errors"
	"fmt"
	"math"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/media/image"
	"headrace/core/media/image/geometry"
)

// A scene is what the followers of one chunk share.
type scene struct {
	account *mem.Account
	trails  *column.Column
	field   string // Of the operand in hand.

	// The first operand that has objects sets these.
	countedBy string
	counts    []int   // How many objects each row had.
	kept      [][]int // Which of them stay, counted from the row's first.
}

func (s *scene) rows() int { return s.trails.Len }

func (s *scene) trail(row int) geometry.Trail { return image.TrailAt(s.trails, row) }

// count checks that the rows have as many objects as in the operands before. For the first operand, all of them stay.
func (s *scene) count(rows []span) error {
	if s.counts == nil {
		s.countedBy, s.counts, s.kept = s.field, make([]int, len(rows)), make([][]int, len(rows))
		for row, objects := range rows {
			s.counts[row], s.kept[row] = objects.len(), make([]int, objects.len())
			for i := range s.kept[row] {
				s.kept[row][i] = i
			}
		}
	}
	for row, objects := range rows {
		if objects.len() != s.counts[row] {
			return kernel.RowErrorf(row, "has %d entries, and %s has %d; each must have one for every object",
				objects.len(), s.countedBy, s.counts[row])
		}
	}
	return nil
}

func (s *scene) keptCount() (n int) {
	for _, kept := range s.kept {
		n += len(kept)
	}
	return n
}

// keptLists consumes a column with a row for each object that stays, and groups those by their pictures.
func (s *scene) keptLists(objects column.Column) column.Column {
	buffer, offsets := mem.Make[int64](s.account, s.rows()+1)
	offsets[0] = 0
	for row, kept := range s.kept {
		offsets[row+1] = offsets[row] + int64(len(kept))
	}
	return column.Column{Type: column.ListOf(objects.Type), Len: s.rows(), Offsets: buffer, Children: []column.Column{objects}}
}

// A span is the members of one list, or the first axis of one tensor. A null has none.
type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

// split returns the members of c's lists or tensors, and those of each row.
func split(a *mem.Account, c *column.Column) (column.Column, []span) {
	members, counts, _ := column.Unstack(a, c) // Only a type without an axis fails.
	spans, at := make([]span, len(counts)), 0
	for i, n := range counts {
		if spans[i] = (span{at, at + n}); c.IsNull(i) {
			spans[i].to = at
		}
		at += n
	}
	return members, spans
}

// rankOf counts the axes of all of a type's lists and tensors.
func rankOf(t *column.Type) (rank int) {
	for ; t.Elem != nil; t = t.Elem {
		rank += len(kernel.ShapeOf(t))
	}
	return rank
}

// numbers is a column of numbers, as float64, beneath any lists and tensors.
type numbers struct {
	axes  [][]span // axes[0] has a span for each row. Each axis's spans count in the next, and the last's in items.
	items column.Column
}

func isNumbers(v *expr.Value, rank int) bool { return v.Kind().Numeric() && rankOf(v.Type) == rank }

// readNumbers borrows c. The result's items must be released.
func readNumbers(a *mem.Account, c *column.Column) numbers {
	n := numbers{items: c.Retain()}
	for n.items.Type.Elem != nil {
		members, spans := split(a, &n.items)
		n.items.Release()
		n.axes, n.items = append(n.axes, spans), members
	}
	if n.items.Type.Kind != column.Float64 {
		given := n.items
		defer given.Release()
		n.items = widen(a, &given)
	}
	return n
}

// widen returns numbers as float64. If one is an integer too large for that, it returns nulls, since no picture is so large.
func widen(a *mem.Account, c *column.Column) column.Column {
	wide, err := column.Convert(a, c, column.Scalar(column.Float64))
	if err != nil {
		return column.Nulls(a, column.Scalar(column.Float64), c.Len)
	}
	return wide
}

// values returns a span of the last axis, and whether all of it is finite and not null.
func (n *numbers) values(s span) (values []float64, finite bool) {
	values = mem.View[float64](n.items.Data)[s.from:s.to]
	for i, v := range values {
		if math.IsNaN(v) || math.IsInf(v, 0) || n.items.IsNull(s.from+i) {
			return values, false
		}
	}
	return values, true
}

// tensors returns n rows of a type whose shape is fixed.
func tensors[T any](a *mem.Account, t *column.Type, n int, items []T) column.Column {
	return column.Column{Type: t, Len: n, Children: []column.Column{column.FromValues(a, t.Elem.Kind, items)}}
}

// perObject follows a column that only loses the entries of the objects that leave.
type perObject struct{ member *column.Type }

func newPerObject(v *expr.Value) (follower, *expr.Value, error) {
	if v.Type.Elem == nil {
		return nil, nil, errors.New(`it takes a list with an entry for each object. Put a value of the whole picture ` +
			`beside the result, as in {**hr.annotated(...), "name": value}`)
	}
	member, err := column.UnstackedType(v.Type)
	return perObject{member}, v, err
}

func (f perObject) resultType() *column.Type { return column.ListOf(f.member) }

func (f perObject) follow(s *scene, in *column.Column) (column.Column, error) {
	members, rows := split(s.account, in)
	defer members.Release()
	if err := s.count(rows); err != nil {
		return column.Column{}, err
	}
	var picks []column.Pick
	for row, kept := range s.kept {
		for _, i := range kept {
			picks = append(picks, column.PickOf(0, rows[row].from+i))
		}
	}
	return s.keptLists(column.Gather(s.account, []*column.Column{&members}, picks)), nil
}

// show writes a short span of the last axis for a message.
func (n *numbers) show(s span) string {
	const most = 6
	values, _ := n.values(s)
	text := ""
	for i, v := range values[:min(len(values), most)] {
		if n.items.IsNull(s.from + i) {
			text += ", null"
		} else {
			text += fmt.Sprintf(", %.6g", v)
		}
	}
	if len(values) > most {
		text += ", ..."
	}
	return "[" + text[min(len(text), 2):] + "]"
}
