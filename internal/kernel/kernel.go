// Package kernel reduces and copies vectors in memory, with the vector instructions that the
// processor turns out to have.
//
// Within one [Level], the bits of a result element, NaN payload included, depend on its two operands
// and their order alone: not on its position, the length or the alignment. Ranks that cut a vector
// differently therefore agree. Between levels only NaN payloads and NaN signs may differ.
//
// Integers wrap around. Min and Max follow Go's builtins: a NaN propagates and -0 is below +0.
// Float16 and BFloat16 are computed in float32 and rounded to nearest even.
//
// The race and purego build tags select plain Go throughout, which lets the race detector see every
// access. Assembly cannot be preempted, so callers should pass a few MiB at most at a time.
package kernel

import "unsafe"

// Func sets dst[i] = a[i] ∘ b[i] over bytes bytes, a whole number of elements, and touches nothing else.
// dst is exactly a, exactly b, or apart from both. The pointers need only an element's alignment.
type Func func(dst, a, b unsafe.Pointer, bytes int)

// A table holds a kernel for each operator and type, or nil.
type table [numOps][numTypes]Func

// A level is a named set of kernels. What it leaves nil is served by the portable level.
type level struct {
	name    string
	kernels table
}

var active = best()

func best() *level {
	if l := vectorLevel(); l != nil {
		return l
	}
	return portable
}

// Level names the instructions chosen at run time: "avx512", "avx2", "neon" or "portable".
func Level() string { return active.name }

// For returns the kernel of op on elements of type t, or false if the operator does not fit the type.
//
// Avg gives the kernel of Sum, which may overflow: [Mean] says on which terms to use it.
//
// For MinLoc and MaxLoc an element is struct{ Value T; Index int64 }, where T is an integer type,
// float32 or float64. A NaN beats every number. Among NaNs, and among values that compare equal
// (as -0 and +0 do), the lower index wins. The padding of a result is unspecified.
func For(op Op, t Type) (Func, bool) { return active.find(op, t) }

func (l *level) find(op Op, t Type) (Func, bool) {
	if op >= numOps || t >= numTypes {
		return nil, false
	}
	if op == Avg {
		op = Sum
	}
	if op == Sum {
		t = t.component()
	}
	f := l.kernels[op][t]
	if f == nil {
		f = portable.kernels[op][t]
	}
	return f, f != nil
}
