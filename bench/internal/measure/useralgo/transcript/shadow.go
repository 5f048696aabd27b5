package transcript

import (
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/internal/plan/prove"
)

// A shadow is what a rank's memory holds if only the operations of its plan so
// far have happened. Where the function was seen to hold something else, it has
// made copies, and the shadow adds them to the plan.
type shadow struct {
	memory   [form.Places][]prove.Symbol
	homes    map[prove.Symbol][]cell // where each symbol has been put; it may be gone from there
	lastRead map[prove.Symbol]int    // the last act that needs each
	now      int                     // the first act whose reads are still to come
	packing  bool                    // the copies are for a send, or for the result
	out      *steps
}

type cell struct {
	place form.Place
	index int
}

func (c cell) ref() form.Ref { return form.Ref{Place: c.place, Off: c.index, Len: 1} }

func newShadow(in, out []prove.Symbol, scratch int, plan *steps) *shadow {
	m := &shadow{homes: map[prove.Symbol][]cell{}, lastRead: map[prove.Symbol]int{}, out: plan}
	m.memory = [...][]prove.Symbol{slices.Clone(in), slices.Clone(out), make([]prove.Symbol, scratch)}
	for place, memory := range m.memory {
		for i, symbol := range memory {
			m.put(cell{form.Place(place), i}, symbol)
		}
	}
	return m
}

func (m *shadow) willRead(symbols []prove.Symbol, act int) {
	for _, symbol := range symbols {
		m.lastRead[symbol] = act
	}
}

func (m *shadow) at(c cell) prove.Symbol { return m.memory[c.place][c.index] }

func (m *shadow) put(c cell, symbol prove.Symbol) {
	if m.memory[c.place][c.index] = symbol; symbol > 0 {
		m.homes[symbol] = append(m.homes[symbol], c)
	}
}

// source returns a cell that holds symbol, and will once dst holds what it should.
func (m *shadow) source(symbol prove.Symbol, dst form.Ref, should []prove.Symbol) (cell, bool) {
	for _, c := range m.homes[symbol] {
		if m.at(c) == symbol && (!c.ref().Overlaps(dst) || should[c.index-dst.Off] == symbol) {
			return c, true
		}
	}
	return cell{}, false
}

// rescue copies to fresh scratch what is needed later and would be lost if dst were filled with symbols.
func (m *shadow) rescue(dst form.Ref, symbols []prove.Symbol) {
	for i := range symbols {
		c := cell{dst.Place, dst.Off + i}
		old := m.at(c)
		if last, read := m.lastRead[old]; old <= 0 || !read || last < m.now {
			continue
		}
		if _, safe := m.source(old, dst, symbols); !safe {
			m.memory[form.Tmp] = append(m.memory[form.Tmp], 0)
			m.copy(cell{form.Tmp, len(m.memory[form.Tmp]) - 1}, c)
		}
	}
}

// store notes that a receive or a reduction is about to fill dst.
func (m *shadow) store(dst form.Ref, symbols []prove.Symbol) {
	m.rescue(dst, symbols)
	for i, symbol := range symbols {
		m.put(cell{dst.Place, dst.Off + i}, symbol)
	}
}

// arrange adds the copies after which dst holds symbols.
func (m *shadow) arrange(dst form.Ref, symbols []prove.Symbol) {
	m.rescue(dst, symbols)
	for i, symbol := range symbols {
		if c := (cell{dst.Place, dst.Off + i}); m.at(c) != symbol {
			if from, found := m.source(symbol, dst, symbols); found {
				m.copy(c, from)
			}
		}
	}
}

func (m *shadow) copy(dst, src cell) {
	if op := (form.Op{Kind: form.Copy, Dst: dst.ref(), A: src.ref()}); m.packing {
		m.out.pack(op)
	} else {
		m.out.add(op)
	}
	m.put(dst, m.at(src))
}
