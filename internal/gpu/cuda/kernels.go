package cuda

import (
	"errors"
	"fmt"

	"github.com/tutti-hpc/tutti/internal/kernel"
)

const (
	vectorBytes = 16 // that a thread loads at once
	locBytes    = 16 // in an element of MinLoc and MaxLoc
)

// Reduce enqueues dst[i] = a[i] ∘ b[i] over some bytes, under the rules of [kernel.Func] and [kernel.For].
// It is one more level in the sense of that package: its bits are the CPU's, but for the sign and payload of a NaN,
// and for products of complex128 on a CPU where Go fuses multiplications with additions.
// It is fastest when the three addresses are equal modulo 16.
func (s *Stream) Reduce(op kernel.Op, t kernel.Type, dst, a, b Ptr, bytes int) error {
	f, err := s.device.functions()
	if err != nil {
		return err
	}
	if op >= numOps || t >= numTypes || f.reduce[op][t] == 0 {
		return fmt.Errorf("%v does not apply to %v", op, t)
	}
	element, alignment := t.Size(), component(t).Size()
	if op == kernel.MinLoc || op == kernel.MaxLoc {
		element, alignment = locBytes, 8
	}
	if err := checkElements(dst|a|b, bytes, element, alignment); err != nil || bytes == 0 {
		return err
	}
	parameter := struct{ dst, a, b, bytes uint64 }{uint64(dst), uint64(a), uint64(b), uint64(bytes)}
	return launch(s, f.reduce[op][t], s.device.blocks(bytes, blockThreads*vectorBytes), 1, &parameter)
}

// checkElements refuses what would be a fault on the device, from which a process cannot recover.
func checkElements(addresses Ptr, bytes, element, alignment int) error {
	switch {
	case bytes%element != 0:
		return fmt.Errorf("%d bytes are no whole number of elements of %d bytes", bytes, element)
	case addresses%Ptr(alignment) != 0:
		return fmt.Errorf("a device address is not aligned to its elements' %d bytes", alignment)
	}
	return checkLength(bytes)
}

// Piece is one copy within a device.
type Piece struct {
	Dst, Src Ptr
	Bytes    int
}

// packPieces is the PIECES of kernels/pack.cu: they travel in the kernel's parameter, which may have 4 KiB.
const packPieces = 128

// Pack enqueues many copies, with one launch for every 128. They run in no order, so no piece's destination
// may overlap any source or other destination. A device that has no kernels copies them one by one.
func (s *Stream) Pack(pieces []Piece) error {
	if len(pieces) <= 1 || s.device.Capability < oldestCapability {
		for _, p := range pieces {
			if err := s.Copy(p.Dst, p.Src, p.Bytes); err != nil {
				return err
			}
		}
		return nil
	}
	f, err := s.device.functions()
	for len(pieces) > 0 && err == nil {
		var parameter [packPieces]Piece
		count, longest := copy(parameter[:], pieces), 0
		for _, p := range pieces[:count] {
			if err := checkLength(p.Bytes); err != nil {
				return err
			}
			longest = max(longest, p.Bytes)
		}
		if pieces = pieces[count:]; longest > 0 {
			// Each piece gets a row of blocks, and the rows together are about as many as one long piece would get.
			width := (s.device.blocks(longest*count, blockThreads*vectorBytes) + count - 1) / count
			err = launch(s, f.pack, width, count, &parameter)
		}
	}
	return err
}

// Finish says what [Stream.MatMul] makes of an element s of the product, and the element e of E at its place.
type Finish int

// The ways to finish.
const (
	FinishAdd          Finish = iota // e + s
	FinishTanh                       // tanh(s); E is not read
	FinishTanhGradient               // s·(1 − e²)
)

// MatMul is a product of float32 matrices: s(i,j) is the sum over p < K of A[i·ARow + p·ACol] · B[p·BRow + j·BCol].
// C and E are M × N, row by row. E may be C, but A and B may not.
type MatMul struct {
	C, A, B, E             Ptr
	M, N, K                int
	ARow, ACol, BRow, BCol int
	Finish                 Finish
}

// matMulTile is the TILE of kernels/matmul.cu: a block computes so many rows and columns at a time.
const matMulTile = 64

// MatMul enqueues a product. It adds in the order of p, with fused multiply-adds.
func (s *Stream) MatMul(m MatMul) error {
	f, err := s.device.functions()
	switch {
	case err != nil:
		return err
	case min(m.M, m.N, m.K, m.ARow, m.ACol, m.BRow, m.BCol) < 0 || m.Finish < FinishAdd || m.Finish > FinishTanhGradient:
		return errors.New("a matrix product has a negative size or stride, or an unknown finish")
	case m.M == 0 || m.N == 0:
		return nil
	}
	if err := checkElements(m.C|m.A|m.B|m.E, 0, 4, 4); err != nil {
		return err
	}
	tiles := ((m.M + matMulTile - 1) / matMulTile) * ((m.N + matMulTile - 1) / matMulTile)
	return launch(s, f.matMul, s.device.blocks(tiles, 1), 1, &m)
}
