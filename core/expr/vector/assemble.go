package vector

import (
	"slices"

	"headrace/arrowio/column"
)

// An Assembler writes one Routine. Its methods return the slot that holds their value.
type Assembler struct{ routine Routine }

// NewAssembler begins a routine whose result has kind k.
func NewAssembler(k column.Kind) *Assembler {
	a := new(Assembler)
	a.add(roleOutput, k, 0)
	return a
}

func (a *Assembler) add(role int32, k column.Kind, source uint64) int32 {
	a.routine.slots = append(a.routine.slots, slot{role: role, width: int32(k.Width()), source: source})
	return int32(len(a.routine.slots) - 1)
}

// Constant stands for one value of kind k in every place.
func (a *Assembler) Constant(k column.Kind, bits uint64) int32 { return a.add(roleConstant, k, bits) }

// Input reads the values of one of Run's operands, or else its validity.
func (a *Assembler) Input(k column.Kind, operand int, validity bool) int32 {
	a.routine.inputs = append(a.routine.inputs, input{slot: len(a.routine.slots), operand: operand, validity: validity})
	return a.add(roleInput, k, 0)
}

// Apply runs op's loop for operands of kind from, which gives kind to. A loop of fewer than three ignores the rest.
func (a *Assembler) Apply(op Opcode, from, to column.Kind, operands [3]int32) int32 {
	out := a.add(roleTemporary, to, 0)
	a.routine.code = append(a.routine.code, instruction{op: op, kind: int32(storedAs(from)), out: out, operands: operands})
	return out
}

// Finish returns the routine that writes the slot result, of kind k, to its output.
func (a *Assembler) Finish(result int32, k column.Kind) *Routine {
	r := &a.routine
	if last := len(r.code) - 1; last >= 0 && r.code[last].out == result {
		r.code[last].out = 0
	} else {
		r.code = append(r.code, instruction{op: opCopy, kind: int32(storedAs(k)), operands: [3]int32{result, result, result}})
	}
	r.shareTemporaries()
	return r
}

// shareTemporaries renumbers the slots so that a temporary takes the place of one that is no longer
// needed. That keeps a long expression's blocks in the cache.
func (r *Routine) shareTemporaries() {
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
