package comm

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/tutti-hpc/tutti/algo/bruck"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/plan/record"
	"github.com/tutti-hpc/tutti/internal/transport/mesh"
	"github.com/tutti-hpc/tutti/internal/tuning"
	"github.com/tutti-hpc/tutti/plan"
)

// Lent is a communicator as an executor for other memory than the host's uses it:
// for the checks of a call, the ranks' agreement and their common fate. All but
// Enter, Blame and Mesh need it to have been entered.
type Lent Comm

// Lend makes such a communicator of the same ranks, which waits as c does. All ranks must call it.
func (c *Comm) Lend(name string) (*Lent, error) {
	dup, err := c.Split(name, 0, 0)
	if err != nil {
		return nil, err
	}
	dup.mesh.Policy = c.mesh.Policy
	dup.exec.SetPolicy(c.mesh.Policy)
	return (*Lent)(dup), nil
}

func (l *Lent) comm() *Comm { return (*Comm)(l) }

// Enter takes the communicator for a call, unless it is busy, freed or dead.
func (l *Lent) Enter(name string) error { return l.comm().enter(name) }

// Exit ends the call.
func (l *Lent) Exit() { l.comm().exit() }

// Blame adds the call and the rank to an error.
func (l *Lent) Blame(name string, err error) error { return l.comm().blame(name, err) }

// Mesh returns the rank's connections.
func (l *Lent) Mesh() *mesh.Mesh { return l.mesh }

// Texts returns every rank's text.
func (l *Lent) Texts(name, text string) ([]string, error) {
	lengths, err := gather(l.comm(), name, len(text))
	if err != nil {
		return nil, err
	}
	width := slices.Max(lengths)
	all := make([]byte, width*len(lengths))
	block := all[width*l.mesh.Rank:][:width]
	copy(block, text)
	if err := own(l.comm(), name, Allgather, bruck.Allgather, all, block, 0); err != nil {
		return nil, err
	}
	texts := make([]string, len(lengths))
	for rank, n := range lengths {
		texts[rank] = string(all[width*rank:][:n])
	}
	return texts, nil
}

// LocalRank numbers the rank among the job's ranks on its node, so it is the same in every communicator.
func (l *Lent) LocalRank() (n int) {
	p := l.proc
	for r := range p.rank {
		if p.neighbours(r, p.rank) {
			n++
		}
	}
	return n
}

// Debugging reports whether TUTTI_DEBUG is set on some rank.
func (l *Lent) Debugging() bool { return l.proc.debug }

// Compare is what TUTTI_CHECK asks for before a call. Without that setting it does nothing.
func (l *Lent) Compare(call *Call) error {
	if !l.proc.check {
		return nil
	}
	if call.ctx != nil {
		l.exec.SetContext(call.ctx)
		defer l.exec.SetContext(context.Background())
	}
	return l.comm().compare(call)
}

// Meet returns once all ranks have come to it in the call of that name.
func (l *Lent) Meet(ctx context.Context, name string) error {
	l.exec.SetContext(ctx)
	defer l.exec.SetContext(context.Background())
	return l.comm().barrier(name)
}

// AnyRank reports whether some rank has set a flag, as a part of the call with that signature.
func (l *Lent) AnyRank(ctx context.Context, kind Kind, signature uint64, flag bool) (bool, error) {
	l.exec.SetContext(ctx)
	defer l.exec.SetContext(context.Background())
	return l.comm().anyRank(&kinds[kind].name, signature, flag)
}

// Extent is a run of elements at an address that the host may not touch.
type Extent struct {
	Address uintptr
	Len     int
}

// DescribeExtents is [Describe] for such elements.
func DescribeExtents(call *Call, kind Kind, elem reflect.Type, dst, src Extent, op Op, root int) {
	call.kind, call.op, call.root, call.elemType = kind, op.op, root, elem
	call.elem = (*[2]unsafe.Pointer)(unsafe.Pointer(&call.elemType))[1]
	call.dstLen, call.srcLen, call.elemBytes = dst.Len, src.Len, int(elem.Size())
	call.shift = int(src.Address - dst.Address)
	if call.shift >= dst.Len*call.elemBytes || -call.shift >= src.Len*call.elemBytes || dst.Len == 0 || src.Len == 0 {
		call.shift = apart
	}
}

// Key is equal for calls that are carried out alike, if they have the same counts.
type Key struct{ key }

// Key returns the call's key.
func (call *Call) Key() Key { return Key{call.key} }

// Kind returns the call's collective.
func (call *Call) Kind() Kind { return call.kind }

// Context returns what may end the call, or nil.
func (call *Call) Context() context.Context { return call.ctx }

// Element is what an executor needs to know of a type.
type Element struct {
	Name    string // the same for types that ranks may mix
	Size    int
	Number  kernel.Type // of the element, or of the value in a Loc
	Numeric bool
	Hash    uint64 // stands for Name
}

// ElementOf describes a type, or says why its values cannot leave the rank.
func ElementOf(t reflect.Type) (Element, error) {
	e := elementOf(t)
	return Element{Name: e.name, Size: e.size, Number: e.number, Numeric: e.numeric, Hash: uint64(e.kind)}, e.err
}

// Admitted is a call that has passed all checks.
type Admitted struct {
	Shape     record.Call
	Element   Element
	Op        kernel.Op       // if the collective reduces; Sum for an average
	Algorithm *plan.Algorithm // nil unless the call names one
	Tile      int             // 0 unless the call forces one
	Bytes     int             // of the longer buffer, or [tuning.Unlimited] if not all ranks know that
	Average   *Average        // nil unless the call is one
	WithinSrc bool            // in place, and dst is a part of src that does not begin it
	common    string          // what the ranks must have alike
}

// Signature is the same on ranks that agree on the call, and on the algorithm that runs it.
func (a *Admitted) Signature(algorithm string) uint64 { return hashOf(a.common + algorithm) }

// Admit checks all that one rank can check of a call.
func (l *Lent) Admit(call *Call) (Admitted, error) {
	s, _, err := l.comm().admit(call)
	if err != nil {
		return Admitted{}, err
	}
	length := commonLength(call, s)
	a := Admitted{Shape: s, Algorithm: call.algorithm, Tile: call.tile, Bytes: length, WithinSrc: s.InPlace && call.shift < 0}
	a.Element, _ = ElementOf(call.elemType)
	if length != tuning.Unlimited {
		a.Bytes *= a.Element.Size
	}
	a.common = fmt.Sprint(call.kind, a.Element.Name, call.op, call.root, length, commonCounts(call))
	if record.Reduces(s.Collective) {
		if call.op.user != nil {
			return a, errors.New("the operator is a Go function, which cannot run on a GPU: use a built-in one, or download the data and reduce it on the host")
		}
		if a.Op, a.Average = call.op.builtin, averageOf(call, s); a.Average != nil {
			a.Op = kernel.Sum
		}
	}
	return a, nil
}

// Op is an operator as the public packages pass it around.
type Op struct{ op *Operator }

// NewOp wraps an operator.
func NewOp(op *Operator) Op { return Op{op} }

// Operator unwraps it.
func (o Op) Operator() *Operator { return o.op }
