package comm

import (
	"context"
	"math"
	"reflect"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/tuning"
	"github.com/tutti-hpc/tutti/plan"
)

// Kind is a collective, with its "v" form counted apart.
type Kind uint8

// The kinds.
const (
	Allreduce Kind = iota
	Reduce
	ReduceScatter
	ReduceScatterv
	Scan
	Exscan
	Broadcast
	Allgather
	Allgatherv
	Gather
	Gatherv
	Scatter
	Scatterv
	Alltoall
	Alltoallv
	Barrier
	numKinds
)

var kinds = [numKinds]struct {
	name       string
	collective plan.Collective
	uneven     bool
}{
	Allreduce:      {"allreduce", plan.Allreduce, false},
	Reduce:         {"reduce", plan.Reduction, false},
	ReduceScatter:  {"reduce_scatter", plan.ReduceScatter, false},
	ReduceScatterv: {"reduce_scatterv", plan.ReduceScatter, true},
	Scan:           {"scan", plan.Scan, false},
	Exscan:         {"exscan", plan.Exscan, false},
	Broadcast:      {"broadcast", plan.Broadcast, false},
	Allgather:      {"allgather", plan.Allgather, false},
	Allgatherv:     {"allgatherv", plan.Allgather, true},
	Gather:         {"gather", plan.Gather, false},
	Gatherv:        {"gatherv", plan.Gather, true},
	Scatter:        {"scatter", plan.Scatter, false},
	Scatterv:       {"scatterv", plan.Scatter, true},
	Alltoall:       {"alltoall", plan.Alltoall, false},
	Alltoallv:      {"alltoallv", plan.Alltoall, true},
	Barrier:        {"barrier", plan.Barrier, false},
}

func (k Kind) String() string { return kinds[k].name }

// Option changes how one call is carried out. It is a plain value, so passing one allocates nothing.
type Option struct {
	ctx context.Context
	how
}

// how is what a call may force. Its zero value leaves all to selection.
type how struct {
	algorithm    *plan.Algorithm
	tile, direct int
	transport    tuning.Transport
}

// Using names the algorithm. Nil asks for automatic selection.
func Using(alg *plan.Algorithm) Option { return Option{how: how{algorithm: alg}} }

// Forcing names the algorithm, and whatever of the other parts of a
// [tuning.Choice] is not zero. All ranks must force the same.
func Forcing(alg *plan.Algorithm, transport tuning.Transport, tile, direct int) Option {
	return Option{how: how{algorithm: alg, transport: transport, tile: tile, direct: direct}}
}

// WithContext lets ctx end the call.
func WithContext(ctx context.Context) Option { return Option{ctx: ctx} }

// Context returns the option's context, or else the given one.
func (o *Option) Context(otherwise context.Context) context.Context {
	if o.ctx != nil {
		return o.ctx
	}
	return otherwise
}

// A key is all of a call that its validity and its program depend on, besides the counts of a "v" form.
type key struct {
	elem           unsafe.Pointer // identifies the element type
	op             *Operator
	dstLen, srcLen int
	root           int
	shift          int // bytes from dst to src if they overlap, and otherwise apart
	how
	kind   Kind
	memory uint8 // the bits below
}

// equals is ==, which the compiler would turn into a call and into wide loads that stall on a key just written.
func (k *key) equals(o *key) bool {
	return k.elem == o.elem && k.op == o.op && k.dstLen == o.dstLen && k.srcLen == o.srcLen && k.root == o.root &&
		k.shift == o.shift && k.algorithm == o.algorithm && k.tile == o.tile && k.direct == o.direct &&
		k.transport == o.transport && k.kind == o.kind && k.memory == o.memory
}

const apart = math.MinInt

// What is known of the memory of src, and, shifted left by one, of dst.
const (
	foreignBit = 1
	sharedBit  = 4
)

// Call is the arguments of a collective.
type Call struct {
	key
	elemType  reflect.Type
	elemBytes int
	dst, src  unsafe.Pointer
	ctx       context.Context
	ticket    *ticket // nil unless the call was prepared under TUTTI_CHECK
	// DstCounts and SrcCounts are the lengths of the blocks in a "v" form.
	DstCounts, SrcCounts []int
}

// Describe fills in a zero call. op is nil, and root 0, where the collective has none.
func Describe[T any](call *Call, kind Kind, dst, src []T, op *Operator, root int) {
	call.kind, call.op, call.root = kind, op, root
	call.elemType = reflect.TypeFor[T]()
	call.elem = (*[2]unsafe.Pointer)(unsafe.Pointer(&call.elemType))[1]
	call.dst, call.dstLen = unsafe.Pointer(unsafe.SliceData(dst)), len(dst)
	call.src, call.srcLen = unsafe.Pointer(unsafe.SliceData(src)), len(src)
	size := int(unsafe.Sizeof(dst[0]))
	call.elemBytes = size
	call.shift = int(uintptr(call.src) - uintptr(call.dst))
	if call.shift >= len(dst)*size || -call.shift >= len(src)*size || len(dst) == 0 || len(src) == 0 {
		call.shift = apart
	}
}

// Apply adds an option to the call.
func (call *Call) Apply(o *Option) {
	if o.ctx != nil {
		call.ctx = o.ctx
	} else if o.how != (how{}) {
		call.how = o.how
	}
}
