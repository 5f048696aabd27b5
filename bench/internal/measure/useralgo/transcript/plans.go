package transcript

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tutti-hpc/tutti/bench/internal/measure/useralgo"
	"github.com/tutti-hpc/tutti/bench/internal/measure/useralgo/runaway"
	"github.com/tutti-hpc/tutti/bench/internal/measure/useralgo/unbuffered"
	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/internal/plan/prove"
)

// A sight is a slice that the function has shown, with what it held at that moment.
type sight struct {
	memory  []byte // which this keeps from being used for another slice
	symbols []prove.Symbol
}

// An act is an event, or a call of the operator.
type act struct {
	event  *unbuffered.Event
	reads  []sight
	writes sight
}

// Plans is [Messages] with the true places of all operands, so it says which
// elements travel. The function's own slices are scratch. Its copies cannot be
// seen, so they are inferred from where elements turn up, and may be fewer or
// more than it makes. An element that comes from no input is left unwritten.
func Plans(f *useralgo.Function, c prove.Case) ([]*form.Plan, error) {
	if err := admit(f, c, maxSymbols); err != nil {
		return nil, err
	}
	s, acts, seen := NewSymbolic(f, c), make([][]act, c.Size), 0
	if s.Exhausted() {
		return nil, blame(f, ErrTooManySymbols)
	}
	note := func(rank int, a act, elements int) {
		if seen += 16 + elements; seen > 4*maxSymbols {
			panic("it handles too many elements to follow each; choose fewer ranks or elements")
		}
		acts[rank] = append(acts[rank], a)
	}
	cfg := unbuffered.Config{Case: c, Limit: runaway.Limit, Observe: func(rank int, e unbuffered.Event) {
		s.mu.Lock()
		defer s.mu.Unlock()
		a, data := act{event: &e}, sight{e.Data, s.read(e.Data)}
		switch {
		case e.Peer == rank: // the same as a copy
		case e.Kind == unbuffered.Sending:
			a.reads = []sight{data}
		default:
			a.writes = data
		}
		note(rank, a, len(data.symbols))
	}}
	outcome := run(f, cfg, s.buffers, func(rank int) useralgo.Combine {
		return func(dst, left, right []byte) {
			s.mu.Lock()
			defer s.mu.Unlock()
			result, a, b := s.combine(dst, left, right)
			note(rank, act{reads: []sight{{left, a}, {right, b}}, writes: sight{dst, result}}, len(result))
		}
	})
	if outcome.Finding != nil {
		return nil, unfinished(f, *outcome.Finding)
	}
	if s.Exhausted() {
		return nil, blame(f, ErrTooManySymbols)
	}
	ranks := make([]steps, c.Size)
	for rank := range ranks {
		s.replay(rank, acts[rank], &ranks[rank])
	}
	return collect(f, ranks)
}

// replay turns a rank's acts into its plan.
func (s *Symbolic) replay(rank int, acts []act, out *steps) {
	b := s.buffers[rank]
	result := sight{b.Dst, s.read(b.Dst)}
	places := newAtlas(b, s.width, acts)
	m := newShadow(s.ledger.Memory(rank, form.In), s.ledger.Memory(rank, form.Out), places.scratch, out)
	for i, a := range append(acts, act{reads: []sight{result}}) {
		for _, read := range a.reads {
			m.willRead(read.symbols, i)
		}
	}
	for i, a := range acts {
		var operands [2]form.Ref
		m.now, m.packing = i, a.event != nil
		for j, read := range a.reads {
			operands[j] = places.ref(read.memory)
			m.arrange(operands[j], read.symbols)
		}
		m.now, m.packing = i+1, false
		dst := places.ref(a.writes.memory)
		m.store(dst, a.writes.symbols)
		if a.event != nil {
			out.message(rank, *a.event, cmp.Or(operands[0], dst))
		} else {
			out.add(form.Op{Kind: form.Reduce, Dst: dst, A: operands[0], B: operands[1]})
		}
		for _, data := range append(a.reads, a.writes) {
			if len(data.memory)%s.width != 0 {
				out.err = fmt.Errorf("rank %d has a message that is no whole number of %v", rank, s.function.Type)
			}
		}
	}
	m.now, m.packing = len(acts), true
	m.arrange(places.ref(result.memory), result.symbols)
	out.plan.Tmp = len(m.memory[form.Tmp])
	out.plan.Tidy()
}

// An atlas gives each slice that a rank has shown a place in its plan.
type atlas struct {
	buffers Buffers
	width   int
	runs    []stretch // of the function's own memory, in the order of their addresses
	scratch int       // elements
}

type stretch struct {
	start []byte
	bytes int
	off   int // in scratch
}

func distance(from, to []byte) int {
	bytes, _ := useralgo.Offset(from, to)
	return bytes
}

func newAtlas(b Buffers, width int, acts []act) *atlas {
	a := &atlas{buffers: b, width: width}
	var shown [][]byte
	for _, act := range acts {
		for _, s := range append(act.reads, act.writes) {
			if _, known := a.argument(s.memory); !known {
				shown = append(shown, s.memory)
			}
		}
	}
	sorted := slices.Clone(shown)
	slices.SortFunc(sorted, func(x, y []byte) int { return distance(y, x) })
	for _, s := range sorted {
		if n := len(a.runs); n > 0 && distance(a.runs[n-1].start, s) < a.runs[n-1].bytes {
			last := &a.runs[n-1]
			last.bytes = max(last.bytes, distance(last.start, s)+len(s))
		} else {
			a.runs = append(a.runs, stretch{start: s, bytes: len(s), off: -1})
		}
	}
	// In the order of first use, which unlike addresses is the same every time.
	for _, s := range shown {
		if run := a.find(s); run.off < 0 {
			run.off, a.scratch = a.scratch, a.scratch+(run.bytes+width-1)/width
		}
	}
	return a
}

func (a *atlas) find(s []byte) *stretch {
	i, exact := slices.BinarySearchFunc(a.runs, s, func(run stretch, s []byte) int { return distance(s, run.start) })
	if !exact {
		i--
	}
	return &a.runs[i]
}

// argument returns the place of a slice that is empty, or lies in the input or the output.
func (a *atlas) argument(s []byte) (form.Ref, bool) {
	for place, whole := range a.buffers.whole {
		if bytes, overlap := useralgo.Offset(whole, s); overlap {
			return form.Ref{Place: form.Place(place), Off: bytes / a.width, Len: len(s) / a.width}, true
		}
	}
	return form.Ref{}, len(s) == 0
}

func (a *atlas) ref(s []byte) form.Ref {
	if ref, known := a.argument(s); known {
		return ref
	}
	run := a.find(s)
	return form.Ref{Place: form.Tmp, Off: run.off + distance(run.start, s)/a.width, Len: len(s) / a.width}
}
