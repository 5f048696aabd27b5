//go:build !race && !purego

#include "go_asm.h"
#include "textflag.h"
#include "reduce_arm64.h"

// A division is a reduction in place that ignores its second operand. The divisor is in V21.
#define DIVIDE(OP, code) \
	MOVD p+0(FP), R0     \
	MOVD R0, R1          \
	MOVD R0, R2          \
	MOVD bytes+8(FP), R3 \
	LOOP(OP, code)

#define BY(code, a, b) PLAIN(code, a, 21)

#define UMAXV_32 0x6eb0a800

// OF_DOUBLES makes FCVTL and FCVTN convert between float32 and float64.
#define OF_DOUBLES 0x400000

// TO_DOUBLES turns eight halves at a time into float64.
#define TO_DOUBLES(WIDEN) \
	MOVD   wide+0(FP), R0                       \
	MOVD   src+8(FP), R1                        \
	MOVD   n+16(FP), R2                         \
loop:                                           \
	VLD1.P 16(R1), [V4.H8]                      \
	WIDEN(4, 16)                                \
	NEON(FCVTL+OF_DOUBLES, 0, 16, 0)            \
	NEON(FCVTL2+OF_DOUBLES, 0, 16, 1)           \
	NEON(FCVTL+OF_DOUBLES, 0, 17, 2)            \
	NEON(FCVTL2+OF_DOUBLES, 0, 17, 3)           \
	VST1.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(R0) \
	SUB    $8, R2                               \
	CBNZ   R2, loop                             \
	RET

#define NEON_BIC 0x4e601c00

// QUOTIENTS divides two sums by V21, and rounds them to odd at the bits of V22, as narrowSums does.
#define QUOTIENTS(a) \
	PLAIN(FDIV_64, a, 21)        \
	NEON(NEON_AND, 22, a, 4)     \
	PLAIN(NEON_ADD+OF_64, 4, 22) \
	PLAIN(NEON_ORR, a, 4)        \
	PLAIN(NEON_BIC, a, 22)

// TO_MEANS turns eight sums at a time into halves.
#define TO_MEANS(NARROW) \
	MOVD   dst+0(FP), R0                        \
	MOVD   wide+8(FP), R1                       \
	MOVD   n+16(FP), R2                         \
	FMOVD  terms+24(FP), F21                    \
	VDUP   V21.D[0], V21.D2                     \
	MOVD   $const_dropped, R3                   \
	VDUP   R3, V22.D2                           \
loop:                                           \
	VLD1.P 64(R1), [V0.D2, V1.D2, V2.D2, V3.D2] \
	QUOTIENTS(0)                                \
	QUOTIENTS(1)                                \
	QUOTIENTS(2)                                \
	QUOTIENTS(3)                                \
	NEON(FCVTN+OF_DOUBLES, 0, 0, 16)            \
	NEON(FCVTN2+OF_DOUBLES, 0, 1, 16)           \
	NEON(FCVTN+OF_DOUBLES, 0, 2, 17)            \
	NEON(FCVTN2+OF_DOUBLES, 0, 3, 17)           \
	NARROW(0)                                   \
	VST1.P [V0.H8], 16(R0)                      \
	SUB    $8, R2                               \
	CBNZ   R2, loop                             \
	RET

TEXT ·divideFloat32(SB), NOSPLIT, $0-20
	FMOVS by+16(FP), F21
	VDUP  V21.S[0], V21.S4
	DIVIDE(BY, FDIV_32)

TEXT ·divideFloat64(SB), NOSPLIT, $0-24
	FMOVD by+16(FP), F21
	VDUP  V21.D[0], V21.D2
	DIVIDE(BY, FDIV_64)

TEXT ·scaleFloat32(SB), NOSPLIT, $0-20
	FMOVS by+16(FP), F21
	VDUP  V21.S[0], V21.S4
	DIVIDE(BY, FMUL_32)

TEXT ·scaleFloat64(SB), NOSPLIT, $0-24
	FMOVD by+16(FP), F21
	VDUP  V21.D[0], V21.D2
	DIVIDE(BY, FMUL_64)

TEXT ·greatestWord(SB), NOSPLIT, $0-28
	MOVD p+0(FP), R0
	MOVD bytes+8(FP), R1
	MOVD mask+16(FP), R2
	VDUP R2, V6.D2
	VEOR V4.B16, V4.B16, V4.B16

loop:
	VLD1.P 64(R0), [V0.S4, V1.S4, V2.S4, V3.S4]
	PLAIN(NEON_AND, 0, 6)
	PLAIN(NEON_AND, 1, 6)
	PLAIN(NEON_AND, 2, 6)
	PLAIN(NEON_AND, 3, 6)
	PLAIN(NEON_UMAX+OF_32, 0, 1)
	PLAIN(NEON_UMAX+OF_32, 2, 3)
	PLAIN(NEON_UMAX+OF_32, 0, 2)
	PLAIN(NEON_UMAX+OF_32, 4, 0)
	SUB    $64, R1
	CBNZ   R1, loop

	NEON(UMAXV_32, 0, 4, 4)
	VMOV V4.S[0], R0
	MOVW R0, ret+24(FP)
	RET

TEXT ·widenFloat16(SB), NOSPLIT, $0-24
	TO_DOUBLES(WIDEN_HALF)

TEXT ·widenBFloat16(SB), NOSPLIT, $0-24
	TO_DOUBLES(WIDEN_BRAIN)

TEXT ·narrowFloat16(SB), NOSPLIT, $0-32
	TO_MEANS(NARROW_HALF)

TEXT ·narrowBFloat16(SB), NOSPLIT, $0-32
	BRAIN_SETUP
	TO_MEANS(NARROW_BRAIN)
