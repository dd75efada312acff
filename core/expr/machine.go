package expr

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

// An opcode names a loop. machine.h has the list.
type opcode int32

const (
	opAdd        opcode = C.EXPR_ADD
	opSub        opcode = C.EXPR_SUB
	opMul        opcode = C.EXPR_MUL
	opDiv        opcode = C.EXPR_DIV
	opFloorDiv   opcode = C.EXPR_FLOOR_DIV
	opMod        opcode = C.EXPR_MOD
	opMin        opcode = C.EXPR_MIN
	opMax        opcode = C.EXPR_MAX
	opEq         opcode = C.EXPR_EQ
	opNe         opcode = C.EXPR_NE
	opLt         opcode = C.EXPR_LT
	opLe         opcode = C.EXPR_LE
	opAnd        opcode = C.EXPR_AND
	opOr         opcode = C.EXPR_OR
	opXor        opcode = C.EXPR_XOR
	opNeg        opcode = C.EXPR_NEG
	opAbs        opcode = C.EXPR_ABS
	opLog1p      opcode = C.EXPR_LOG1P
	opSelect     opcode = C.EXPR_SELECT
	opCopy       opcode = C.EXPR_COPY
	opScaleBytes opcode = C.EXPR_SCALE_BYTES
	opCast       opcode = C.EXPR_CAST

	// opPresent is true where its operand is not null. It has no loop: the assembler expands it.
	opPresent opcode = -1
)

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
	op        opcode
	kind, out int32
	operands  [3]int32
}

// useAVX2 is a variable so that tests can compare the two builds.
var useAVX2 = C.expr_has_avx2() != 0

// A routine is straight-line code for the machine. Slot 0 is its output.
type routine struct {
	code   []instruction
	slots  []slot
	inputs []input
}

// An input binds a slot to the values of an operand, or to its validity.
type input struct {
	slot, operand int
	validity      bool
}

// run fills out with n values, in one call to C.
func (r *routine) run(a *mem.Account, operands []column.Column, out mem.Buffer, n int) {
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
	if useAVX2 {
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

// castBits converts one value with the loop that would convert a column of them.
func castBits(bits uint64, from, to column.Kind) uint64 {
	return uint64(C.expr_fold(C.int(opCast)+C.int(to), C.int(from), C.uint64_t(bits))) & ones(to)
}

// ones returns a value of kind k with every bit set.
func ones(k column.Kind) uint64 { return 1<<(8*k.Width()) - 1 }
