package workload

import "github.com/tutti-hpc/tutti/internal/kernel"

// Element is what a buffer holds: numbers of one type, which a reduction combines with one operator.
type Element struct {
	Type kernel.Type
	Op   kernel.Op // Sum if nothing is reduced
}

// Types lists the element types.
func Types() []kernel.Type { return upTo(kernel.Complex128) }

// Ops lists the operators.
func Ops() []kernel.Op { return upTo(kernel.MaxLoc) }

func upTo[E ~uint8](last E) []E {
	all := make([]E, last+1)
	for i := range all {
		all[i] = E(i)
	}
	return all
}

// IsInteger reports whether the type is a signed or unsigned integer.
func (e Element) IsInteger() bool { return e.Type <= kernel.Uint64 }

// IsComplex reports whether the type is a complex number.
func (e Element) IsComplex() bool { return e.Type == kernel.Complex64 || e.Type == kernel.Complex128 }

// IsLocated reports whether each element is a value followed by a 64-bit index.
func (e Element) IsLocated() bool { return e.Op == kernel.MinLoc || e.Op == kernel.MaxLoc }

// Width returns the bytes of one element.
func (e Element) Width() int {
	if e.IsLocated() {
		return 16
	}
	return e.Type.Size()
}

// Defined reports whether the operator applies to the type.
func (e Element) Defined() bool {
	switch e.Op {
	case kernel.Min, kernel.Max:
		return !e.IsComplex()
	case kernel.And, kernel.Or, kernel.Xor:
		return e.IsInteger()
	case kernel.MinLoc, kernel.MaxLoc:
		return e.IsInteger() || e.Type == kernel.Float32 || e.Type == kernel.Float64
	default:
		return true
	}
}
