#include "textflag.h"

// COLUMN adds the products of one right row with the three left rows, which are in Y12 to Y14.
#define COLUMN(row, a, b, c) \
	VMOVUPS     row, Y15;    \
	VFMADD231PS Y15, Y12, a; \
	VFMADD231PS Y15, Y13, b; \
	VFMADD231PS Y15, Y14, c

// STORE adds up the lanes of each of four registers, and stores the four sums.
#define STORE(a, b, c, d, low, to) \
	VHADDPS      b, a, a;       \
	VHADDPS      d, c, c;       \
	VHADDPS      c, a, a;       \
	VEXTRACTF128 $1, a, X12;    \
	VADDPS       X12, low, low; \
	VMOVUPS      low, to

// func vectorTile(sums *[3][4]float32, left, right *float32, n int)
TEXT ·vectorTile(SB), NOSPLIT, $0-32
	MOVQ sums+0(FP), DI
	MOVQ left+8(FP), AX
	MOVQ right+16(FP), BX
	MOVQ n+24(FP), CX
	LEAQ (CX*4), DX     // This is the length of a row in bytes,
	LEAQ (DX)(DX*2), SI // and this is that of three.
	VZEROALL

next:
	VMOVUPS (AX), Y12
	VMOVUPS (AX)(DX*1), Y13
	VMOVUPS (AX)(DX*2), Y14
	COLUMN((BX), Y0, Y4, Y8)
	COLUMN((BX)(DX*1), Y1, Y5, Y9)
	COLUMN((BX)(DX*2), Y2, Y6, Y10)
	COLUMN((BX)(SI*1), Y3, Y7, Y11)
	ADDQ $32, AX
	ADDQ $32, BX
	SUBQ $8, CX
	JG   next

	STORE(Y0, Y1, Y2, Y3, X0, (DI))
	STORE(Y4, Y5, Y6, Y7, X4, 16(DI))
	STORE(Y8, Y9, Y10, Y11, X8, 32(DI))
	VZEROUPPER
	RET
