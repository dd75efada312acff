package expr

import (
	"unsafe"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// A Program is a compiled Tree. It is immutable and safe for concurrent use.
type Program struct {
	root    output
	targets []*column.Type
	nodes   int

	reliesOnMasks bool
}

// A PlanError is a mistake in the expressions that only the data could show. Skipping rows would not cure it.
type PlanError struct {
	Message string
	Row     *int // The row that showed it, if that is known. Those before it are then delivered.
}

func (e *PlanError) Error() string { return e.Message }

// An output is one entry of the result: an expression, or a tuple or dict of outputs.
type output struct {
	typ     *column.Type
	eval    evaluator
	target  int // Its place in Targets, or -1.
	entries []output

	places  []int     // Of with_columns: the field that each entry replaces or adds.
	earlier []*output // Other with_columns, which come first.
}

// A Run is one call of Program.Run. A kernel takes all its memory from Account.
type Run struct {
	Outside
	Account *mem.Account
	in      *column.Column
	draw    func(step, row int) uint64
	into    []column.Column            // As in Program.Run.
	joints  map[*Joint][]column.Column // The results of those that have run.
}

// Type returns the type of one result.
func (p *Program) Type() *column.Type { return p.root.typ }

// Size returns how many operations and columns the program handles. A Run costs time for each, however few its rows.
func (p *Program) Size() int { return p.nodes + len(p.root.typ.Fields) }

// Targets has the type of each output that the program computes and whose rows have a fixed width.
// The caller must not change it.
func (p *Program) Targets() []*column.Type { return p.targets }

// Run evaluates the program for each row of in, which it borrows and does not write to.
//
// draw gives the seed of one row for one entry of Tree.Seeds. into is nil, or has a column of in.Len
// rows for each of Targets; the values are written there, and the result retains it.
// A row that cannot be evaluated gives a *column.RowError, and one that shows a mistake in the plan a *PlanError.
func (p *Program) Run(a *mem.Account, in *column.Column, draw func(step, row int) uint64, into []column.Column) (column.Column, error) {
	return p.RunWith(Outside{Warn: func(string) {}}, a, in, draw, into)
}

// RunWith is Run for a tree that may read files or warn.
func (p *Program) RunWith(outside Outside, a *mem.Account, in *column.Column, draw func(step, row int) uint64, into []column.Column) (column.Column, error) {
	r := &Run{Outside: outside, Account: a, in: in, draw: draw, into: into}
	defer r.releaseJoints()
	return p.root.run(r)
}

func (o *output) run(r *Run) (column.Column, error) {
	switch {
	case o.places != nil:
		return o.runWithColumns(r)
	case o.eval == nil:
		entries, err := o.runEntries(r)
		if err != nil {
			return column.Column{}, err
		}
		return column.Column{Type: o.typ, Len: r.in.Len, Children: entries}, nil
	case o.target < 0 || r.into == nil:
		return o.eval(r, mem.Buffer{})
	}
	dst := r.into[o.target].Flat().Data
	out, err := o.eval(r, dst)
	if err != nil {
		return column.Column{}, err
	}
	if data := &out.Flat().Data; unsafe.SliceData(data.Bytes) != unsafe.SliceData(dst.Bytes) {
		copy(dst.Bytes, data.Bytes)
		data.Release()
		*data = dst.Retain()
	}
	return out, nil
}

func (o *output) runEntries(r *Run) ([]column.Column, error) {
	results := make([]column.Column, len(o.entries))
	for i := range o.entries {
		var err error
		if results[i], err = o.entries[i].run(r); err != nil {
			column.ReleaseAll(results[:i])
			return nil, err
		}
	}
	return results, nil
}
