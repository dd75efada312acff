package expr

import (
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// Shared returns what build gave when the program first asked for a key. Through it, nodes in different parts of a
// tree can join their work. A key's type should be the asker's own, as for a context's values.
func Shared[T any](c *Call, key any, build func() (T, error)) (T, error) {
	if known, ok := c.compiler.shared[key]; ok {
		return known.(T), nil
	}
	built, err := build()
	if err == nil {
		c.compiler.shared[key] = built
	}
	return built, err
}

// A JointKernel returns a column for each of a Joint's results. It borrows the operands, and treats each of dst as
// the kernel of Derive does. It names the field in a row's error itself.
type JointKernel func(r *Run, operands []column.Column, dst []mem.Buffer) ([]column.Column, error)

// A Joint is one kernel that has several results. It runs when the first of them is needed, and the run keeps the
// others. Results may be added until the program is compiled.
type Joint struct {
	operands []evaluator
	kernel   JointKernel
	targets  []*int // For each result, its place in Program.Targets, or -1.
}

// NewJoint returns a joint that has no results yet.
func NewJoint(operands []*Value, kernel JointKernel) *Joint {
	return &Joint{operands: evaluators(operands), kernel: kernel}
}

// Result adds a result of type t, whose later errors blame field.
func (j *Joint) Result(t *column.Type, field string) *Value {
	place, target := len(j.targets), new(-1)
	j.targets = append(j.targets, target)
	return &Value{Type: t, Field: field, target: target, eval: func(r *Run, dst mem.Buffer) (column.Column, error) {
		results, ran := r.joints[j]
		if ran {
			return results[place].Retain(), nil
		}
		results, err := j.run(r, place, dst)
		if err != nil {
			return column.Column{}, err
		} else if len(results) == 1 {
			return results[0], nil
		}
		if r.joints == nil {
			r.joints = map[*Joint][]column.Column{}
		}
		r.joints[j] = results
		return results[place].Retain(), nil
	}}
}

// run has each result written to its target, and the one that is asked for to dst.
func (j *Joint) run(r *Run, asked int, dst mem.Buffer) ([]column.Column, error) {
	operands, err := evaluateAll(r, j.operands)
	if err != nil {
		return nil, err
	}
	defer column.ReleaseAll(operands)
	buffers := make([]mem.Buffer, len(j.targets))
	buffers[asked] = dst
	for i, target := range j.targets {
		if *target >= 0 && r.into != nil {
			buffers[i] = r.into[*target].Flat().Data
		}
	}
	return j.kernel(r, operands, buffers)
}

func (r *Run) releaseJoints() {
	for _, results := range r.joints {
		column.ReleaseAll(results)
	}
	r.joints = nil
}

// Dict returns a value whose entries are evaluated only if they are used.
func Dict(names []string, entries []*Value) *Value {
	fields := make([]column.Field, len(entries))
	for i, v := range entries {
		fields[i] = column.Field{Name: names[i], Type: v.Type}
	}
	t, sources := column.StructOf(fields, false), evaluators(entries)
	return &Value{Type: t, entries: slices.Clone(entries), eval: func(r *Run, _ mem.Buffer) (column.Column, error) {
		children, err := evaluateAll(r, sources)
		return column.Column{Type: t, Len: r.in.Len, Children: children}, err
	}}
}
