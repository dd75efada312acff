package ops

import (
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/core"
)

// Select keeps some entries of each dict, in the order given. Where it can, it also stops the reader
// from reading the others. Its position is its input's.
type Select struct {
	Names []string `json:"names"`

	narrowed *core.Node // Stands in for the input that the plan gave.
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
	n.Indexed = n.Indexed && !n.CallsHost
	if n.Element == nil {
		return nil
	}
	if n.Element, err = selected(n.Element, l.Names); err != nil {
		return err
	}
	if l.narrowed = narrow(n.Inputs[0], l.Names); l.narrowed != nil {
		n.Inputs[0] = l.narrowed
	}
	return nil
}

// selected returns the type of a dict with only the named entries.
func selected(t *column.Type, names []string) (*column.Type, error) {
	if t.Kind != column.Struct || t.Tuple {
		return nil, fmt.Errorf("the elements are %s, and only a dict has names to select. Use map() to pick from others", t)
	}
	fields := make([]column.Field, len(names))
	for i, name := range names {
		f := t.FieldIndex(name)
		if f < 0 {
			return nil, fmt.Errorf("there is no column %q; the columns are %s", name, column.ListNames(t.Fields))
		}
		fields[i] = t.Fields[f]
	}
	return column.StructOf(fields, false), nil
}

// Free implements core.Freer.
func (l *Select) Free() {
	if l.narrowed != nil {
		l.narrowed.Release()
	}
}

// Index implements core.Indexer.
func (l *Select) Index(s *core.Scope) core.Index {
	index := s.InputIndex()
	fetch, p := index.Fetch, newProjection(s.Node.Inputs[0].Example(), s.Node.Example())
	index.Fetch = func(rows []int64, emit core.Emit) {
		fetch(rows, func(c *core.Chunk) { emit(p.apply(c)) })
	}
	return index
}

// Open implements core.Op.
func (l *Select) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	if opensByIndex(s.Node) {
		return readByIndex(s, l.Index(s), at)
	}
	input, err := s.OpenInput(at)
	if err != nil {
		return nil, err
	}
	var p projection
	return core.Each(input, func(c *core.Chunk, emit core.Emit) error {
		if c.Fault == nil && c.Data.Type != p.from {
			to, err := selected(c.Data.Type, l.Names)
			if err != nil {
				c.Release()
				return core.Errorf(core.PlanError, "%s: %s", s.Node.Name, err)
			}
			p = newProjection(c.Data.Type, to)
		}
		emit(p.apply(c))
		return nil
	}), nil
}

// A projection turns dicts of one type into dicts with some of their entries.
type projection struct {
	from, to *column.Type
	fields   []int
}

func newProjection(from, to *column.Type) projection {
	p := projection{from: from, to: to}
	for _, f := range to.Fields {
		p.fields = append(p.fields, from.FieldIndex(f.Name))
	}
	return p
}

// apply consumes c.
func (p projection) apply(c *core.Chunk) *core.Chunk {
	if c.Fault != nil || p.from == p.to {
		return c
	}
	kept := column.Column{Type: p.to, Len: c.Data.Len, Valid: c.Data.Valid.Retain(), Children: make([]column.Column, len(p.fields))}
	for i, f := range p.fields {
		kept.Children[i] = c.Data.Children[f].Retain()
	}
	c.Data.Release()
	c.Data = kept
	return c
}
