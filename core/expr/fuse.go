package expr

import (
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr/kernel"
	"headrace/core/expr/vector"
)

// opPresent is true where its operand is not null. It has no loop: assemble expands it.
const opPresent vector.Opcode = -1

// fuse returns one evaluator for root and all the elementwise values beneath it that have its
// shape. A smaller one is evaluated apart, before it is broadcast.
//
// Values are computed as if nothing were null. A second routine finds the nulls, and runs only if
// an operand has some.
func fuse(root *Value) evaluator {
	f := fusion{axes: axesOf(root.Type), validities: map[*Value]*Value{}}
	f.findOperands(root, map[*Value]bool{})
	values := f.assemble(root)
	var validity *vector.Routine
	if valid := f.validity(root); !valid.IsConstant {
		validity = f.assemble(valid)
	}
	item := root.Item()
	return Itemwise(root.Type, f.operands, func(a *mem.Account, operands []column.Column, n int, dst mem.Buffer) (column.Column, error) {
		out := kernel.Allocate(a, item, n, dst)
		values.Run(a, operands, out.Data, n)
		if validity != nil && slices.ContainsFunc(operands, func(c column.Column) bool { return c.Valid.Present() }) {
			out.Valid = a.Alloc(n)
			validity.Run(a, operands, out.Valid, n)
			kernel.DropFullValidity(&out)
		}
		return out, nil
	}).eval
}

type fusion struct {
	axes       *column.Type
	operands   []*Value
	validities map[*Value]*Value
}

func (f *fusion) isOperand(v *Value) bool {
	return !v.IsConstant && (v.eval != nil || axesOf(v.Type) != f.axes)
}

// findOperands includes those whose values no routine reads, since their shapes and nulls still count.
func (f *fusion) findOperands(v *Value, seen map[*Value]bool) {
	if seen[v] {
		return
	}
	seen[v] = true
	if f.isOperand(v) {
		f.operand(v)
		return
	}
	for _, arg := range v.Operands {
		f.findOperands(arg, seen)
	}
}

func (f *fusion) operand(v *Value) int {
	if i := slices.Index(f.operands, v); i >= 0 {
		return i
	}
	f.operands = append(f.operands, v)
	return len(f.operands) - 1
}

// validity returns a value that is true where v is not null. It is constant only if v never is.
func (f *fusion) validity(v *Value) *Value {
	valid, known := f.validities[v]
	switch {
	case known:
		return valid
	case f.isOperand(v):
		// Any byte but 0 means valid, so the mask is read as uint8 and then cast.
		mask := &Value{Type: kernel.WithItem(f.axes, column.Scalar(column.Uint8)), Opcode: opPresent, Operands: []*Value{v}}
		valid = mask.Cast(column.Bool)
	case v.Valid != nil:
		valid = v.Valid
	default:
		valid = True()
		for _, arg := range v.Operands {
			if next := f.validity(arg); valid.IsConstant {
				valid = next
			} else if !next.IsConstant && next != valid {
				valid = Apply(vector.And, column.Bool, valid, next)
			}
		}
	}
	f.validities[v] = valid
	return valid
}

// assemble writes the routine that computes root from the operands.
func (f *fusion) assemble(root *Value) *vector.Routine {
	a, placed := vector.NewAssembler(root.Kind()), map[*Value]int32{}
	var place func(v *Value) int32
	place = func(v *Value) int32 {
		slot, known := placed[v]
		switch {
		case known:
		case v.IsConstant:
			slot = a.Constant(v.Kind(), v.Bits)
		case f.isOperand(v):
			slot = a.Input(v.Kind(), f.operand(v), false)
		case v.Opcode == opPresent && v.Kind() == column.Bool:
			slot = place(f.validity(v.Operands[0]))
		case v.Opcode == opPresent:
			slot = a.Input(v.Kind(), f.operand(v.Operands[0]), true)
		default:
			var operands [3]int32
			for i := range operands {
				operands[i] = place(v.Operands[min(i, len(v.Operands)-1)])
			}
			slot = a.Apply(v.Opcode, v.Operands[len(v.Operands)-1].Kind(), v.Kind(), operands)
		}
		placed[v] = slot
		return slot
	}
	return a.Finish(place(root), root.Kind())
}
