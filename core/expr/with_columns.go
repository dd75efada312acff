package expr

import (
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr/kernel"
)

func init() {
	Register(Definition{Name: "with_columns", Operands: AnyNumber, Op: &withColumns{}})
}

// withColumns is the input's dict with entries added or replaced. The others cost it no work.
type withColumns struct{ dict }

func (o *withColumns) output(c *compiler, n *Node) (output, error) {
	in := c.input.Type
	if in.Kind != column.Struct || in.Tuple {
		return output{}, fmt.Errorf("with_columns needs elements that are dicts, and these are %s; use map", in)
	}
	out := output{target: -1, entries: make([]output, len(n.Operands)), places: make([]int, len(n.Operands))}
	fields := slices.Clone(in.Fields)
	for i, arg := range n.Operands {
		var err error
		if out.entries[i], err = c.output(arg); err != nil {
			return output{}, err
		}
		place, known := c.columns[o.Names[i]]
		if !known {
			place, fields = len(fields), append(fields, column.Field{Name: o.Names[i]})
		}
		out.places[i], fields[place].Type = place, out.entries[i].typ
	}
	out.typ = column.StructOf(fields, false)
	return out, nil
}

// SetsColumns reports whether the tree is a with_columns.
func (t *Tree) SetsColumns() bool {
	_, ok := t.root.Op.(*withColumns)
	return ok
}

// After returns the tree that applies earlier, in order, and then t. All of them set columns, and none of
// the earlier is random. Its cost for a chunk grows with their expressions, and not with steps × columns.
func (t *Tree) After(earlier []*Tree) *Tree {
	return &Tree{root: t.root, nodes: t.nodes, chain: append(slices.Clip(earlier), t)}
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
func (o *output) runWithColumns(outer *Run) (column.Column, error) {
	dict := outer.in.Retain()
	for i := 0; i < len(dict.Children) && dict.Valid.Present(); i++ {
		dict.Children[i].Valid = kernel.BothValid(outer.Account, dict.Children[i].Valid, dict.Valid)
	}
	dict.Valid.Release()
	dict.Valid = mem.Buffer{}

	r := Run{Outside: outer.Outside, Account: outer.Account, in: &dict, draw: outer.draw}
	var err error
	for i := 0; i < len(o.earlier) && err == nil; i++ {
		err = o.earlier[i].setColumns(&r)
	}
	if err == nil {
		r.into = outer.into
		err = o.setColumns(&r)
	}
	if err != nil {
		dict.Release()
		return column.Column{}, err
	}
	return dict, nil
}

// setColumns changes r.in only once all the entries have read it.
func (o *output) setColumns(r *Run) error {
	defer r.releaseJoints()
	results, err := o.runEntries(r)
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
