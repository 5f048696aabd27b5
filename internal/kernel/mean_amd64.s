//go:build !race && !purego

#include "go_asm.h"
#include "textflag.h"
#include "reduce_amd64.h"

// A division is a reduction in place that ignores its second operand. The divisor, in every lane
// of Y0, goes to the frame, where it serves as a memory operand of either width.
#define DIVIDE(size, APPLY_Y, APPLY_Z) \
	MOVQ    p+0(FP), DI     \
	MOVQ    DI, SI          \
	MOVQ    DI, DX          \
	MOVQ    bytes+8(FP), CX \
	VMOVUPS Y0, (SP)        \
	VMOVUPS Y0, 32(SP)      \
	LOOP(size, APPLY_Y, APPLY_Z)

#define DIV_F32(a, b, t, u) VDIVPS (SP), a, a
#define DIV_F64(a, b, t, u) VDIVPD (SP), a, a
#define SCALE_F32(a, b, t, u) VMULPS (SP), a, a
#define SCALE_F64(a, b, t, u) VMULPD (SP), a, a

// WIDEN turns eight halves at a time into float64. LOAD puts those at SI into Y0, as float32.
#define WIDEN(LOAD) \
	MOVQ         wide+0(FP), DI \
	MOVQ         src+8(FP), SI  \
	MOVQ         n+16(FP), CX   \
loop:                           \
	LOAD                        \
	VEXTRACTF128 $1, Y0, X1     \
	VCVTPS2PD    X0, Y0         \
	VCVTPS2PD    X1, Y1         \
	VMOVUPD      Y0, (DI)       \
	VMOVUPD      Y1, 32(DI)     \
	ADDQ         $16, SI        \
	ADDQ         $64, DI        \
	SUBQ         $8, CX         \
	JNE          loop           \
	VZEROUPPER                  \
	RET

#define LOAD_HALF VCVTPH2PS (SI), Y0
#define LOAD_BRAIN VPMOVZXWD (SI), Y0; VPSLLD $16, Y0, Y0

// QUOTIENTS divides four sums by Y4, and rounds them to odd at the bits of Y5, as narrowSums does.
#define QUOTIENTS(sums, y, x) \
	VMOVUPD    sums, y    \
	VDIVPD     Y4, y, y   \
	VPAND      Y5, y, Y2  \
	VPADDQ     Y5, Y2, Y2 \
	VPOR       Y2, y, y   \
	VPANDN     y, Y5, y   \
	VCVTPD2PSY y, x

// NARROW turns eight sums at a time into means. STORE puts the float32 in Y0 at DI, as halves.
#define NARROW(STORE) \
	MOVQ         dst+0(FP), DI       \
	MOVQ         wide+8(FP), SI      \
	MOVQ         n+16(FP), CX        \
	VBROADCASTSD terms+24(FP), Y4    \
	MOVQ         $const_dropped, AX  \
	VMOVQ        AX, X5              \
	VPBROADCASTQ X5, Y5              \
loop:                                \
	QUOTIENTS((SI), Y0, X0)          \
	QUOTIENTS(32(SI), Y1, X1)        \
	VINSERTF128  $1, X1, Y0, Y0      \
	STORE                            \
	ADDQ         $64, SI             \
	ADDQ         $16, DI             \
	SUBQ         $8, CX              \
	JNE          loop                \
	VZEROUPPER                       \
	RET

#define STORE_HALF VCVTPS2PH $0, Y0, (DI)
#define STORE_BRAIN \
	ROUND_BRAIN(Y0, Y1)     \
	VPSRLD       $16, Y0, Y0 \
	VEXTRACTI128 $1, Y0, X1 \
	VPACKUSDW    X1, X0, X0 \
	VMOVDQU      X0, (DI)

TEXT ·divideFloat32(SB), NOSPLIT, $64-20
	VBROADCASTSS by+16(FP), Y0
	DIVIDE(4, PLAIN_Y(DIV_F32), PLAIN_Z(DIV_F32))

TEXT ·divideFloat64(SB), NOSPLIT, $64-24
	VBROADCASTSD by+16(FP), Y0
	DIVIDE(8, PLAIN_Y(DIV_F64), PLAIN_Z(DIV_F64))

TEXT ·scaleFloat32(SB), NOSPLIT, $64-20
	VBROADCASTSS by+16(FP), Y0
	DIVIDE(4, PLAIN_Y(SCALE_F32), PLAIN_Z(SCALE_F32))

TEXT ·scaleFloat64(SB), NOSPLIT, $64-24
	VBROADCASTSD by+16(FP), Y0
	DIVIDE(8, PLAIN_Y(SCALE_F64), PLAIN_Z(SCALE_F64))

TEXT ·greatestWord(SB), NOSPLIT, $0-28
	MOVQ         p+0(FP), SI
	MOVQ         bytes+8(FP), CX
	VPBROADCASTQ mask+16(FP), Y4
	VPXOR        Y0, Y0, Y0
	VPXOR        Y1, Y1, Y1
	PCALIGN      $32

loop:
	VPAND   (SI), Y4, Y2
	VPAND   32(SI), Y4, Y3
	VPMAXUD Y2, Y0, Y0
	VPMAXUD Y3, Y1, Y1
	ADDQ    $64, SI
	SUBQ    $64, CX
	JNE     loop

	VPMAXUD      Y1, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0x4e, X0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0xb1, X0, X1
	VPMAXUD      X1, X0, X0
	VMOVD        X0, AX
	MOVL         AX, ret+24(FP)
	VZEROUPPER
	RET

TEXT ·widenFloat16(SB), NOSPLIT, $0-24
	WIDEN(LOAD_HALF)

TEXT ·widenBFloat16(SB), NOSPLIT, $0-24
	WIDEN(LOAD_BRAIN)

TEXT ·narrowFloat16(SB), NOSPLIT, $0-32
	NARROW(STORE_HALF)

TEXT ·narrowBFloat16(SB), NOSPLIT, $0-32
	NARROW(STORE_BRAIN)
