//go:build !race && !purego

#include "textflag.h"

// YIELD does nothing on a core without threads. ISB gives a short delay, as PAUSE does on x86.
TEXT ·pause(SB), NOSPLIT, $0-0
	ISB $15
	RET

TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVD p+0(FP), R0
	MOVD bytes+8(FP), R1

line:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	SUBS $64, R1
	BGT  line
	RET
