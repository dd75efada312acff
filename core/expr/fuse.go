package expr

import (
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr/vector"
)

// opPresent is true where its operand is not null. It has no loop: assemble expands it.
const opPresent vector.Opcode = -1

// fuse returns one evaluator for root and all the elementwise values beneath it that have its
// shape. A smaller one is evaluated apart, before it is broadcast.
//
// Values are computed as if nothing were null. A second routine finds the nulls, and runs only if
// an operand has some.
func fuse(root *value) evaluator {
	f := fusion{frame: frameOf(root.typ), validities: map[*value]*value{}}
	f.findOperands(root, map[*value]bool{})
	values := f.assemble(root)
	var validity *vector.Routine
	if valid := f.validity(root); !valid.constant {
		validity = f.assemble(valid)
	}
	item := root.item()
	return itemwise(root.typ, f.operands, func(a *mem.Account, operands []column.Column, n int, dst mem.Buffer) (column.Column, error) {
		out := allocate(a, item, n, dst)
		values.Run(a, operands, out.Data, n)
		if validity != nil && slices.ContainsFunc(operands, func(c column.Column) bool { return c.Valid.Present() }) {
			out.Valid = a.Alloc(n)
			validity.Run(a, operands, out.Valid, n)
			dropFullValidity(&out)
		}
		return out, nil
	}).eval
}

func dropFullValidity(c *column.Column) {
	if c.Nulls() == 0 {
		c.Valid.Release()
		c.Valid = mem.Buffer{}
	}
}

type fusion struct {
	frame      *column.Type
	operands   []*value
	validities map[*value]*value
}

func (f *fusion) isOperand(v *value) bool {
	return !v.constant && (v.eval != nil || frameOf(v.typ) != f.frame)
}

// findOperands includes those whose values no routine reads, since their shapes and nulls still count.
func (f *fusion) findOperands(v *value, seen map[*value]bool) {
	if seen[v] {
		return
	}
	seen[v] = true
	if f.isOperand(v) {
		f.operand(v)
		return
	}
	for _, arg := range v.args {
		f.findOperands(arg, seen)
	}
}

func (f *fusion) operand(v *value) int {
	if i := slices.Index(f.operands, v); i >= 0 {
		return i
	}
	f.operands = append(f.operands, v)
	return len(f.operands) - 1
}

// validity returns a value that is true where v is not null. It is constant only if v never is.
func (f *fusion) validity(v *value) *value {
	valid, known := f.validities[v]
	switch {
	case known:
		return valid
	case f.isOperand(v):
		// Any byte but 0 means valid, so the mask is read as uint8 and then cast.
		mask := &value{typ: withItem(f.frame, column.Scalar(column.Uint8)), op: opPresent, args: []*value{v}}
		valid = mask.cast(column.Bool)
	case v.valid != nil:
		valid = v.valid
	default:
		valid = always()
		for _, arg := range v.args {
			if next := f.validity(arg); valid.constant {
				valid = next
			} else if !next.constant && next != valid {
				valid = apply(vector.And, column.Bool, valid, next)
			}
		}
	}
	f.validities[v] = valid
	return valid
}

// assemble writes the routine that computes root from the operands.
func (f *fusion) assemble(root *value) *vector.Routine {
	a, placed := vector.NewAssembler(root.kind()), map[*value]int32{}
	var place func(v *value) int32
	place = func(v *value) int32 {
		slot, known := placed[v]
		switch {
		case known:
		case v.constant:
			slot = a.Constant(v.kind(), v.bits)
		case f.isOperand(v):
			slot = a.Input(v.kind(), f.operand(v), false)
		case v.op == opPresent && v.kind() == column.Bool:
			slot = place(f.validity(v.args[0]))
		case v.op == opPresent:
			slot = a.Input(v.kind(), f.operand(v.args[0]), true)
		default:
			var operands [3]int32
			for i := range operands {
				operands[i] = place(v.args[min(i, len(v.args)-1)])
			}
			slot = a.Apply(v.op, v.args[len(v.args)-1].kind(), v.kind(), operands)
		}
		placed[v] = slot
		return slot
	}
	return a.Finish(place(root), root.kind())
}
