package plan

import "github.com/tutti-hpc/tutti/internal/plan/form"

// Range is a run of elements in the input, the output or scratch. It may be
// divided into blocks. The zero Range is empty.
type Range form.Range

// Len returns the number of elements.
func (r Range) Len() int { return r.ref().Len }

// Slice returns elements lo to hi−1.
func (r Range) Slice(lo, hi int) Range { return Range(form.Range(r).Slice(lo, hi)) }

// Split returns r divided into n blocks. If n does not divide the length, the
// first blocks are one element longer than the rest.
func (r Range) Split(n int) Range { return Range(form.Range(r).Split(n)) }

// Cut returns r divided into blocks of the given lengths, which must add up to r.Len().
func (r Range) Cut(lens []int) Range { return Range(form.Range(r).Cut(lens)) }

// Block returns block i of a divided range.
func (r Range) Block(i int) Range { return r.Blocks(i, i+1) }

// Blocks returns blocks lo to hi−1 of a divided range, as one undivided range.
func (r Range) Blocks(lo, hi int) Range { return Range(form.Range(r).Blocks(lo, hi)) }

func (r Range) ref() form.Ref { return form.Range(r).Ref() }
