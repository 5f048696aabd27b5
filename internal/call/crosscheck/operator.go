package crosscheck

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/call"
	"github.com/tutti-hpc/tutti/internal/call/agree"
	"github.com/tutti-hpc/tutti/internal/fault"
	"github.com/tutti-hpc/tutti/internal/kernel"
)

// A user's operators are compared by what they compute. Their names prove nothing: ranks may each
// write the same function, inlining renames a closure, and one closure may hold different values.

// These bound the operands that one rank contributes, and those of all ranks unless each has only one.
const (
	sampledBytes    = 1 << 10
	allSampledBytes = 16 << 10
)

// An outcome is what one rank's operator has made of the operands that all ranks try.
type outcome struct {
	Digest uint64
	Known  bool // the operator has not panicked, and has given the same twice
}

// compareOperators makes all ranks fail if their functions give different results on the same operands.
// They must be known to agree on the rest of the call.
func compareOperators(r agree.Ranks, c *call.Call) error {
	f, name := c.Op.Custom()
	origin := statementOf(name)
	origins, err := agree.FindDissent(r, 0, origin, func(first statement) bool { return origin != first })
	if err != nil {
		return err
	}
	trials := make([][][]byte, 1, 2)
	if trials[0], err = sampleOperands(r, c); err != nil {
		return err
	}
	// The data may hide a difference, as zeros do. A function may not be meant for other values, so it gets those only on suspicion.
	if origins.Rank >= 0 {
		trials = append(trials, inventOperands(c.ElemType))
	}
	for _, operands := range trials {
		own := try(f, c.ElemType, operands)
		own.Known = own.Known && own == try(f, c.ElemType, operands)
		if err := compareOutcomes(r, own, origin); err != nil {
			return err
		}
	}
	return nil
}

// compareOutcomes returns an error on all ranks if two know different outcomes.
func compareOutcomes(r agree.Ranks, own outcome, origin statement) error {
	first, err := r.Lowest(own.Known)
	if first < 0 {
		return err
	}
	type finding struct {
		Outcome outcome
		Origin  statement
	}
	d, err := agree.FindDissent(r, first, finding{own, origin}, func(f finding) bool { return own.Known && own != f.Outcome })
	if err != nil || d.Rank < 0 {
		return err
	}
	return fmt.Errorf("%w on the operator: %s has %v, %s has %v, and they give different results for the same operands",
		fault.ErrMismatch, r.Name(first), d.Given.Origin, r.Name(d.Rank), d.Other.Origin)
}

// sampleOperands returns the same few elements, from all over the input, of each rank whose input counts.
func sampleOperands(r agree.Ranks, c *call.Call) ([][]byte, error) {
	size := c.ElemBytes
	if size == 0 || size > sampledBytes || c.SrcLen == 0 {
		return nil, nil
	}
	n := min(c.SrcLen, sampledBytes/size, max(allSampledBytes/r.Size()/size, 1))
	src, block := unsafe.Slice((*byte)(c.SrcAt), c.SrcBytes()), make([]byte, n*size)
	for i := range n {
		copy(block[i*size:][:size], src[i*c.SrcLen/n*size:])
	}
	all, err := agree.Gather(r, block...)
	if c.Kind == call.Exscan {
		all = all[:len(all)-len(block)]
	}
	return slices.Collect(slices.Chunk(all, len(block))), err
}

// inventOperands returns three vectors whose numbers are small, whole and positive.
func inventOperands(t reflect.Type) (operands [][]byte) {
	if t.Size() == 0 {
		return nil
	}
	state, n := uint32(1), max(sampledBytes/int(t.Size()), 1)
	for range 3 {
		vector := reflect.MakeSlice(reflect.SliceOf(t), n, n)
		eachScalar(vector, func(v reflect.Value) {
			state = state*1664525 + 1013904223
			v = reflect.NewAt(v.Type(), unsafe.Pointer(v.UnsafeAddr())).Elem() // which may be set even if it is not exported
			switch x := 1 + state>>16%13; {
			case v.Kind() == reflect.Bool:
				v.SetBool(x%2 == 0)
			case v.CanComplex():
				v.SetComplex(complex(float64(x), float64(x%3)))
			default:
				v.Set(reflect.ValueOf(x).Convert(v.Type()))
			}
		})
		operands = append(operands, unsafe.Slice((*byte)(vector.UnsafePointer()), n*int(t.Size())))
	}
	return operands
}

// try combines vectors from left to right, and digests each partial result. All NaNs are alike to it, and so are both zeros.
func try(f kernel.Func, t reflect.Type, operands [][]byte) outcome {
	if len(operands) < 2 {
		return outcome{}
	}
	defer func() { _ = recover() }() // if the call's own operands cause that, the call will report it
	partial, digest := slices.Clone(operands[0]), fnv.New64a()
	p, word := unsafe.Pointer(&partial[0]), make([]byte, 8)
	note := func(bits uint64) { digest.Write(binary.LittleEndian.AppendUint64(word[:0], bits)) }
	noteFloat := func(x float64) {
		switch {
		case math.IsNaN(x):
			x = math.NaN()
		case x == 0:
			x = 0
		}
		note(math.Float64bits(x))
	}
	for _, next := range operands[1:] {
		f(p, p, unsafe.Pointer(&next[0]), len(next))
		eachScalar(reflect.SliceAt(t, p, len(next)/int(t.Size())), func(v reflect.Value) {
			switch {
			case v.CanInt():
				note(uint64(v.Int()))
			case v.CanUint():
				note(v.Uint())
			case v.CanFloat():
				noteFloat(v.Float())
			case v.CanComplex():
				noteFloat(real(v.Complex()))
				noteFloat(imag(v.Complex()))
			case v.Bool():
				note(1)
			default:
				note(0)
			}
		})
	}
	return outcome{digest.Sum64(), true}
}

// eachScalar visits the numbers and booleans in v, and so leaves out its padding.
func eachScalar(v reflect.Value, visit func(reflect.Value)) {
	switch v.Kind() {
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			eachScalar(v.Index(i), visit)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Name != "_" {
				eachScalar(value, visit)
			}
		}
	default:
		visit(v)
	}
}
