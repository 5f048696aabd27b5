package mpi

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/kernel"
)

// VendorCall is a call of one of the library's own collectives.
type VendorCall struct {
	// Collective is one of allreduce, reduce, reduce_scatter, reduce_scatterv,
	// scan, exscan, broadcast, allgather, allgatherv, gather, gatherv, scatter,
	// scatterv, alltoall, alltoallv, barrier and sendrecv.
	Collective string
	// Dst and Src must not be on a stack. Broadcast uses Dst alone.
	Dst, Src unsafe.Pointer
	// InPlace passes MPI_IN_PLACE, on the ranks where MPI allows it, for Dst in a
	// scatter and for Src otherwise. MPI then finds a reduce_scatter's input in
	// Dst, and leaves the result at its start.
	InPlace bool
	// Count is the elements of one block, or of the vector where there are no
	// blocks. In a "v" form it is the rank's own block.
	Count int
	// DstCounts and SrcCounts are the lengths of the adjacent blocks of a "v" form.
	DstCounts, SrcCounts []int
	Type                 kernel.Type
	Op                   kernel.Op
	Root                 int
	From, To             int // the peers of sendrecv
}

// ErrUnsupported is the cause when MPI has no such type, operator or count.
var ErrUnsupported = errors.New("not in MPI")

// vendorCollectives is in the order of the enumeration in native.h. The first six reduce.
var vendorCollectives = []string{
	"allreduce", "reduce", "reduce_scatter", "reduce_scatterv", "scan", "exscan", "broadcast", "allgather",
	"allgatherv", "gather", "gatherv", "scatter", "scatterv", "alltoall", "alltoallv", "barrier", "sendrecv",
}

// Prepared is a vendor's call with its arguments ready.
type Prepared struct {
	args vendorArgs
	held []unsafe.Pointer // what args points to
}

// vendorArgs has the layout of tutti_call.
type vendorArgs struct {
	comm, datatype, op, dst, src                 uintptr
	dstCounts, dstOffsets, srcCounts, srcOffsets uintptr
	which, count, root, from, to                 int32
}

// Run makes the call, as one direct call into the library. It takes no lock,
// so no other goroutine may use MPI meanwhile.
func (p *Prepared) Run() error {
	if code := vendor(&p.args); code != 0 {
		return failure(code)
	}
	return nil
}

// Prepare translates the arguments of a call.
func (c *Comm) Prepare(call VendorCall) (*Prepared, error) {
	which := slices.Index(vendorCollectives, call.Collective)
	if which < 0 {
		return nil, fmt.Errorf("collective %s is %w", call.Collective, ErrUnsupported)
	}
	if max(call.Count, sum(call.DstCounts), sum(call.SrcCounts)) > math.MaxInt32 {
		return nil, fmt.Errorf("counts above 2^31 are %w 3", ErrUnsupported)
	}
	family := current.Load().Family
	p := &Prepared{args: vendorArgs{
		comm: c.handle, which: int32(which), count: int32(call.Count),
		root: int32(call.Root), from: int32(call.From), to: int32(call.To),
	}}
	datatype, known := datatypes[call.Type]
	if which <= slices.Index(vendorCollectives, "exscan") {
		op, ok := operators[call.Op]
		if _, fits := kernel.For(call.Op, call.Type); !ok || !known || !fits {
			return nil, fmt.Errorf("%v of %v is %w", call.Op, call.Type, ErrUnsupported)
		}
		p.args.op = bound.handle(family, op)
	} else if !known {
		datatype = datatypes[kernel.Uint16] // moves the 16-bit floats just as well
	}
	p.args.datatype = bound.handle(family, datatype)
	p.args.dst, p.args.src = p.hold(call.Dst), p.hold(call.Src)
	p.args.dstCounts, p.args.dstOffsets = p.blocks(call.DstCounts)
	p.args.srcCounts, p.args.srcOffsets = p.blocks(call.SrcCounts)
	if call.InPlace {
		return p, p.inPlace(call.Collective, c.rank == call.Root, uintptr(abis[family].inPlace))
	}
	return p, nil
}

func (p *Prepared) inPlace(collective string, root bool, marker uintptr) error {
	switch collective {
	case "sendrecv":
		return fmt.Errorf("MPI_Sendrecv in place is %w", ErrUnsupported)
	case "scatter", "scatterv":
		if root {
			p.args.dst = marker
		}
	case "reduce", "gather", "gatherv":
		if root {
			p.args.src = marker
		}
	default:
		p.args.src = marker
	}
	return nil
}

func (p *Prepared) hold(ptr unsafe.Pointer) uintptr {
	p.held = append(p.held, ptr)
	return uintptr(ptr)
}

func (p *Prepared) blocks(lengths []int) (counts, offsets uintptr) {
	n := len(lengths)
	if n == 0 {
		return 0, 0
	}
	both, at := make([]int32, 2*n), 0
	for i, length := range lengths {
		both[i], both[n+i] = int32(length), int32(at)
		at += length
	}
	return p.hold(unsafe.Pointer(&both[0])), p.hold(unsafe.Pointer(&both[n]))
}

func sum(counts []int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}
