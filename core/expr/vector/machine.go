// Package vector runs straight-line arithmetic over columns, in blocks that stay in the L1 cache. Its loops are in
// C, compiled once for AVX2 and once for any processor, and both builds give the same bytes.
package vector

// #cgo CFLAGS: -O3 -g0
// #cgo LDFLAGS: -lm
// #cgo noescape expr_run
// #cgo nocallback expr_run
// #include "machine.h"
import "C"

import (
	"runtime"
	"unsafe"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// An Opcode names a loop.
type Opcode int32

// The loops, as in machine.h.
const (
	Add        Opcode = C.EXPR_ADD
	Sub        Opcode = C.EXPR_SUB
	Mul        Opcode = C.EXPR_MUL
	Div        Opcode = C.EXPR_DIV
	FloorDiv   Opcode = C.EXPR_FLOOR_DIV
	Mod        Opcode = C.EXPR_MOD
	Min        Opcode = C.EXPR_MIN
	Max        Opcode = C.EXPR_MAX
	Eq         Opcode = C.EXPR_EQ
	Ne         Opcode = C.EXPR_NE
	Lt         Opcode = C.EXPR_LT
	Le         Opcode = C.EXPR_LE
	And        Opcode = C.EXPR_AND
	Or         Opcode = C.EXPR_OR
	Xor        Opcode = C.EXPR_XOR
	Neg        Opcode = C.EXPR_NEG
	Abs        Opcode = C.EXPR_ABS
	Log1p      Opcode = C.EXPR_LOG1P
	Log        Opcode = C.EXPR_LOG
	Exp        Opcode = C.EXPR_EXP
	Sqrt       Opcode = C.EXPR_SQRT
	Pow        Opcode = C.EXPR_POW
	Select     Opcode = C.EXPR_SELECT
	opCopy     Opcode = C.EXPR_COPY
	ScaleBytes Opcode = C.EXPR_SCALE_BYTES
)

// CastTo names the loop that converts to kind k.
func CastTo(k column.Kind) Opcode { return C.EXPR_CAST + Opcode(k) }

const (
	roleTemporary = C.EXPR_TEMPORARY
	roleConstant  = C.EXPR_CONSTANT
	roleInput     = C.EXPR_INPUT
	roleOutput    = C.EXPR_OUTPUT
)

// slot and instruction have the layouts of expr_slot and expr_instruction.
type slot struct {
	source      uint64
	_           uintptr
	role, width int32
}

type instruction struct {
	op        Opcode
	kind, out int32
	operands  [3]int32
}

// UseAVX2 is a variable so that tests can compare the two builds.
var UseAVX2 = C.expr_has_avx2() != 0

// A Routine is straight-line code for the machine. Slot 0 is its output.
type Routine struct {
	code   []instruction
	slots  []slot
	inputs []input
}

// An input binds a slot to the values of an operand, or to its validity.
type input struct {
	slot, operand int
	validity      bool
}

// Run fills out with n values, in one call to C.
func (r *Routine) Run(a *mem.Account, operands []column.Column, out mem.Buffer, n int) {
	if n == 0 {
		return
	}
	var few [16]slot
	slots := append(few[:0], r.slots...)
	slots[0].source = address(out)
	for _, in := range r.inputs {
		switch c, s := &operands[in.operand], &slots[in.slot]; {
		case !in.validity:
			s.source = address(c.Data)
		case c.Valid.Present():
			s.source = address(c.Valid)
		default:
			s.role, s.source = roleConstant, 1
		}
	}
	var scratch mem.Buffer
	if len(slots) > C.EXPR_STACK_SLOTS {
		scratch = a.Alloc(len(slots) * C.EXPR_SLOT_BYTES)
	}
	var avx2 C.int
	if UseAVX2 {
		avx2 = 1
	}
	code, table := (*C.expr_instruction)(unsafe.Pointer(&r.code[0])), (*C.expr_slot)(unsafe.Pointer(&slots[0]))
	C.expr_run(avx2, code, C.size_t(len(r.code)), table, C.size_t(len(slots)),
		(*C.uint8_t)(unsafe.SliceData(scratch.Bytes)), C.size_t(n))
	scratch.Release()
	runtime.KeepAlive(operands)
	runtime.KeepAlive(out)
}

func address(b mem.Buffer) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(b.Bytes)))) }

// CastBits converts one value with the loop that would convert a column of them.
func CastBits(bits uint64, from, to column.Kind) uint64 {
	return uint64(C.expr_fold(C.int(CastTo(to)), C.int(storedAs(from)), C.uint64_t(bits))) & Ones(to)
}

// Ones returns a value of kind k with every bit set.
func Ones(k column.Kind) uint64 { return 1<<(8*k.Width()) - 1 }

// storedAs returns the kind whose loops serve k.
func storedAs(k column.Kind) column.Kind {
	if k == column.Datetime || k == column.Timedelta {
		return column.Int64
	}
	return k
}
