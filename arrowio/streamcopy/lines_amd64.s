#include "textflag.h"

#define LINE(from, to) \
	MOVOU  (from)(AX*1), X0   \
	MOVOU  16(from)(AX*1), X1 \
	MOVOU  32(from)(AX*1), X2 \
	MOVOU  48(from)(AX*1), X3 \
	MOVNTO X0, (to)(AX*1)     \
	MOVNTO X1, 16(to)(AX*1)   \
	MOVNTO X2, 32(to)(AX*1)   \
	MOVNTO X3, 48(to)(AX*1)

// func copyLines(to, from *[Ways]*byte, size int)
TEXT ·copyLines(SB), NOSPLIT, $0-24
	MOVQ to+0(FP), DI
	MOVQ from+8(FP), SI
	MOVQ size+16(FP), CX
	MOVQ 8(DI), R8
	MOVQ 16(DI), R9
	MOVQ 24(DI), R10
	MOVQ (DI), DI
	MOVQ 8(SI), R11
	MOVQ 16(SI), R12
	MOVQ 24(SI), R13
	MOVQ (SI), SI
	XORQ AX, AX

next:
	LINE(SI, DI)
	LINE(R11, R8)
	LINE(R12, R9)
	LINE(R13, R10)
	ADDQ $64, AX
	CMPQ AX, CX
	JB   next
	SFENCE
	RET
