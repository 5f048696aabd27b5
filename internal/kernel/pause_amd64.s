//go:build !race && !purego

#include "textflag.h"

TEXT ·pause(SB), NOSPLIT, $0-0
	PAUSE
	RET

TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVQ p+0(FP), SI
	MOVQ bytes+8(FP), CX

line:
	PREFETCHT0 (SI)
	ADDQ       $64, SI
	SUBQ       $64, CX
	JGT        line
	RET
