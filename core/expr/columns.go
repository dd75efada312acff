package expr

import (
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// withColumns compiles the input's dict with entries added or replaced. The others cost it no work.
func (c *compiler) withColumns(n *node) (output, error) {
	in := c.input.typ
	if in.Kind != column.Struct || in.Tuple {
		return output{}, fmt.Errorf("with_columns needs elements that are dicts, and these are %s; use map", in)
	}
	out := output{target: -1, entries: make([]output, len(n.args)), places: make([]int, len(n.args))}
	fields := slices.Clone(in.Fields)
	for i, arg := range n.args {
		var err error
		if out.entries[i], err = c.output(arg); err != nil {
			return output{}, err
		}
		place, known := c.columns[n.Names[i]]
		if !known {
			place, fields = len(fields), append(fields, column.Field{Name: n.Names[i]})
		}
		out.places[i], fields[place].Type = place, out.entries[i].typ
	}
	out.typ = column.StructOf(fields, false)
	return out, nil
}

// SetsColumns reports whether the tree is a with_columns.
func (t *Tree) SetsColumns() bool { return t.root.op == "with_columns" }

// After returns the tree that applies earlier, in order, and then t. All of them set columns, and none of
// the earlier is random. Its cost for a chunk grows with their expressions, and not with steps × columns.
func (t *Tree) After(earlier []*Tree) *Tree {
	return &Tree{root: t.root, chain: append(slices.Clip(earlier), t)}
}

func compileChain(chain []*Tree, in *column.Type) (*Program, error) {
	var whole Program
	var earlier []*output
	for _, t := range chain {
		p, err := Compile(t, in)
		if err != nil {
			return nil, err
		}
		whole = Program{root: p.root, targets: p.targets, nodes: whole.nodes + p.nodes}
		whole.root.earlier = earlier
		earlier, in = append(earlier, &p.root), p.Type()
	}
	return &whole, nil
}

// runWithColumns changes one list of the input's columns in place, for each step in turn.
func (o *output) runWithColumns(outer *run, into []column.Column) (column.Column, error) {
	dict := outer.in.Retain()
	for i := 0; i < len(dict.Children) && dict.Valid.Present(); i++ {
		dict.Children[i].Valid = bothValid(outer.account, dict.Children[i].Valid, dict.Valid)
	}
	dict.Valid.Release()
	dict.Valid = mem.Buffer{}

	r := *outer
	r.in = &dict
	var err error
	for i := 0; i < len(o.earlier) && err == nil; i++ {
		err = o.earlier[i].setColumns(&r, nil)
	}
	if err == nil {
		err = o.setColumns(&r, into)
	}
	if err != nil {
		dict.Release()
		return column.Column{}, err
	}
	return dict, nil
}

// setColumns changes r.in only once all the entries have read it.
func (o *output) setColumns(r *run, into []column.Column) error {
	results, err := o.runEntries(r, into)
	if err != nil {
		return err
	}
	dict := r.in
	for i, place := range o.places {
		if place == len(dict.Children) {
			dict.Children = append(dict.Children, results[i])
		} else {
			dict.Children[place].Release()
			dict.Children[place] = results[i]
		}
	}
	dict.Type = o.typ
	return nil
}
