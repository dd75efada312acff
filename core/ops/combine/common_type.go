package combine

import (
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
)

// describeMerge settles the element of a step whose every element comes from one of its inputs.
func describeMerge(n *core.Node) error { return describeMergeOf(n, n.Inputs) }

// describeMergeOf is describeMerge for a step whose elements come from only its first inputs.
func describeMergeOf(n *core.Node, inputs []*core.Node) error {
	var common *column.Type
	known := true
	for i, input := range inputs {
		if input.Depth != n.Inputs[0].Depth {
			n.Depth = 0
		}
		switch {
		case input.Element == nil:
			known = false
		case common == nil:
			common = input.Element
		default:
			before := common
			if common = commonType(before, input.Element); common == nil {
				return errUnlike(i, input.Element, before)
			}
		}
	}
	if n.Element = common; !known {
		n.Element = nil
	}
	return nil
}

func errUnlike(input int, its, others *column.Type) error {
	return fmt.Errorf("the elements of dataset %d are %s, where another's are %s. Give them one structure "+
		"and type first, with select(), map() or cast()", input+1, its, others)
}

// commonType widens numbers and forgets dimensions that differ. It returns nil if that is not
// enough, or if integers would turn into floats.
func commonType(x, y *column.Type) *column.Type {
	wide := column.Widen(x, y)
	if wide == nil || mixesFloats(x, y) {
		return nil
	}
	return wide
}

// mixesFloats takes two types of one structure.
func mixesFloats(x, y *column.Type) bool {
	if x.JSON || y.JSON {
		return false
	} else if x.Elem != nil {
		return mixesFloats(x.Elem, y.Elem)
	}
	return x.Kind.Float() != y.Kind.Float() || slices.ContainsFunc(x.Fields, func(f column.Field) bool {
		return mixesFloats(f.Type, y.Fields[y.FieldIndex(f.Name)].Type)
	})
}

// withMasksOfInputs keeps a merge's first element, which fixes its type, from unmarking a later input's masks.
func withMasksOfInputs(t *column.Type, n *core.Node) *column.Type {
	for _, input := range n.Inputs {
		t = t.WithMasksOf(input.Element)
	}
	return t
}

// An adapter consumes a chunk of one input, and emits its elements as the step's own.
type adapter func(*core.Chunk, core.Emit) error

// adapters returns the adapter of each input of a merge. It gives the elements the step's type, and
// keys that no other input's have. Where only a run can tell the type, the first element fixes it,
// so adapters must then be called in the order of the output.
func adapters(s *core.Scope) func(input int) adapter {
	resultType := s.ResultType()
	var first *column.Type
	marked := func(own *column.Type) *column.Type { // Only the first call of Fix looks at it.
		if first == nil {
			first = withMasksOfInputs(own, s.Node)
		}
		return first
	}
	return func(input int) adapter {
		node := s.Node.Inputs[input]
		return func(c *core.Chunk, emit core.Emit) error {
			c.Retag(s.Memory, func(t core.Tag) core.Tag { return t.Derived(uint64(input)) })
			if node.Depth != s.Node.Depth {
				c = ops.Unbatched(s, c, node.Element)
			}
			if c.Fault != nil || node.Element != nil && node.Element == s.Node.Element {
				emit(c)
				return nil
			}
			return ops.Isolate(s, c, emit, func(part *core.Chunk, _ int) error {
				rows := part.Rows(s.Memory)
				defer rows.Release()
				want := s.Node.Element
				if want == nil {
					own := ops.WithUnknownDims(rows.Type)
					fits := func(t *column.Type) bool { return commonType(t, own) != nil }
					if want = resultType.Fix(marked(own), fits); !fits(want) {
						return core.Errorf(core.PlanError, "%s: %s", s.Node.Name, errUnlike(input, own, want))
					}
					want = want.WithMasksOf(own) // Only the run could tell that this input has them.
				}
				converted, err := column.Convert(s.Memory, &rows, want)
				if err == nil {
					emit(ops.Rebatch(s, part, converted))
				}
				return err
			})
		}
	}
}
