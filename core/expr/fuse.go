package expr

import (
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// fuse returns one evaluator for root and all the elementwise values beneath it that have its
// shape. A smaller one is evaluated apart, before it is broadcast.
//
// Values are computed as if nothing were null. A second routine finds the nulls, and runs only if
// an operand has some.
func fuse(root *value) evaluator {
	f := fusion{frame: frameOf(root.typ), validities: map[*value]*value{}}
	f.findOperands(root, map[*value]bool{})
	values := f.assemble(root)
	var validity *routine
	if valid := f.validity(root); !valid.constant {
		validity = f.assemble(valid)
	}
	item := root.item()
	return itemwise(root.typ, f.operands, func(a *mem.Account, operands []column.Column, n int, dst mem.Buffer) (column.Column, error) {
		out := allocate(a, item, n, dst)
		values.run(a, operands, out.Data, n)
		if validity != nil && slices.ContainsFunc(operands, func(c column.Column) bool { return c.Valid.Present() }) {
			out.Valid = a.Alloc(n)
			validity.run(a, operands, out.Valid, n)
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
				valid = apply(opAnd, column.Bool, valid, next)
			}
		}
	}
	f.validities[v] = valid
	return valid
}

// An assembler writes one routine.
type assembler struct {
	*fusion
	routine
	placed map[*value]int32
}

func (f *fusion) assemble(root *value) *routine {
	a := assembler{fusion: f, placed: map[*value]int32{}}
	a.slots = []slot{{role: roleOutput, width: int32(root.kind().Width())}}
	result := a.place(root)
	if last := len(a.code) - 1; last >= 0 && a.code[last].out == result {
		a.code[last].out = 0
	} else {
		a.code = append(a.code, instruction{op: opCopy, kind: int32(storedAs(root.kind())), operands: [3]int32{result, result, result}})
	}
	a.shareTemporaries()
	return &a.routine
}

// place emits the code for v, and returns its slot.
func (a *assembler) place(v *value) int32 {
	if place, known := a.placed[v]; known {
		return place
	}
	s := slot{role: roleInput, width: int32(v.kind().Width())}
	switch {
	case v.constant:
		s.role, s.source = roleConstant, v.bits
	case a.isOperand(v):
		a.inputs = append(a.inputs, input{slot: len(a.slots), operand: a.operand(v)})
	case v.op == opPresent && v.kind() == column.Bool:
		return a.place(a.validity(v.args[0]))
	case v.op == opPresent:
		a.inputs = append(a.inputs, input{slot: len(a.slots), operand: a.operand(v.args[0]), validity: true})
	default:
		next := instruction{op: v.op, kind: int32(storedAs(v.args[len(v.args)-1].kind()))}
		for i := range next.operands {
			next.operands[i] = a.place(v.args[min(i, len(v.args)-1)])
		}
		s.role, next.out = roleTemporary, int32(len(a.slots))
		a.code = append(a.code, next)
	}
	a.slots = append(a.slots, s)
	a.placed[v] = int32(len(a.slots) - 1)
	return a.placed[v]
}

// shareTemporaries renumbers the slots so that a temporary takes the place of one that is no longer
// needed. That keeps a long expression's blocks in the cache.
func (r *routine) shareTemporaries() {
	lastUse := make([]int, len(r.slots))
	for i, step := range r.code {
		for _, s := range step.operands {
			lastUse[s] = i
		}
	}
	var kept []slot
	var free []int32
	renamed := make([]int32, len(r.slots))
	for i, s := range r.slots {
		if s.role != roleTemporary {
			renamed[i], kept = int32(len(kept)), append(kept, s)
		}
	}
	for i := range r.code {
		step := &r.code[i]
		if step.out != 0 {
			if len(free) == 0 {
				free, kept = append(free, int32(len(kept))), append(kept, slot{role: roleTemporary})
			}
			renamed[step.out], free = free[len(free)-1], free[:len(free)-1]
			step.out = renamed[step.out]
		}
		for j, s := range step.operands {
			step.operands[j] = renamed[s]
			if r.slots[s].role == roleTemporary && lastUse[s] == i && !slices.Contains(free, renamed[s]) {
				free = append(free, renamed[s])
			}
		}
	}
	for i := range r.inputs {
		r.inputs[i].slot = int(renamed[r.inputs[i].slot])
	}
	r.slots = kept
}
