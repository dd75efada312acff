package ops

import (
	"headrace/arrowio/column"
	"headrace/core"
)

// A Projection turns dicts of one type into dicts with some of their entries.
type Projection struct {
	From, to *column.Type
	fields   []int
}

// NewProjection takes two types of dicts.
func NewProjection(from, to *column.Type) Projection {
	p := Projection{From: from, to: to}
	for _, f := range to.Fields {
		p.fields = append(p.fields, from.FieldIndex(f.Name))
	}
	return p
}

// NewRenaming takes two types of dicts that differ only in their names.
func NewRenaming(from, to *column.Type) Projection {
	p := NewProjection(from, from)
	p.to = to
	return p
}

// Apply consumes c.
func (p Projection) Apply(c *core.Chunk) *core.Chunk {
	if c.Fault != nil || p.From == p.to {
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
