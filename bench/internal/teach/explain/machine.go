package explain

import (
	"cmp"
	"slices"

	"github.com/tutti-hpc/tutti/bench/internal/measure/workload"
	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/plan"
)

// An element is the inputs of some ranks at one position, combined. The zero element holds nothing.
type element struct {
	ranks, twice  uint64 // the ranks that are in it, and those that are more than once
	block, offset int32  // offset is within the block
	last          bool   // of its block
	mixed         bool   // it combines different positions, or something with nothing
}

func combine(a, b element) element {
	a.mixed = a.mixed || b.mixed || a.block != b.block || a.offset != b.offset || (a.ranks == 0) != (b.ranks == 0)
	a.ranks, a.twice = a.ranks|b.ranks, a.twice|b.twice|a.ranks&b.ranks
	return a
}

// follows reports whether e is the next element of the same data as before.
func (e element) follows(before element) bool {
	if before.ranks != 0 {
		before.offset, before.last = before.offset+1, e.last
	}
	return e == before
}

// A parcel is a message that has been posted.
type parcel struct {
	from, to int
	data     []element
	heard    uint64
}

// A machine runs the plans of all ranks in lockstep, with sends that wait for their
// receives. Unlike the checker it goes on past a mistake, since that is what it has to show.
type machine struct {
	call  workload.Call
	ranks []runner
	now   int // the number of the latest step
	// use, if not nil, sees what a rank sends, combines or copies.
	use func(rank, step int, data []element)

	delivered []parcel // in the latest step
	waits     []Wait
}

type runner struct {
	memory [form.Places][]element
	steps  [][]form.Op // that are not finished
	done   int         // operations of the first
	begun  bool
	posted []parcel // and not yet received
	heard  uint64   // the ranks that it knows to have entered the call
}

func newMachine(plans []*form.Plan, call workload.Call, use func(rank, step int, data []element)) *machine {
	m := &machine{call: call, ranks: make([]runner, len(plans)), use: use}
	for rank, p := range plans {
		r := &m.ranks[rank]
		r.steps, r.heard = p.Steps, 1<<rank
		out, in := call.Spans(rank)
		home := form.In
		if r.memory[form.Out] = make([]element, out.End()); call.OneBuffer() {
			home = form.Out
		}
		r.memory[home], r.memory[form.Tmp] = make([]element, max(in.End(), len(r.memory[home]))), make([]element, p.Tmp)
		at := in.Start
		for block, n := range blockLengths(call, rank, in.Len, inputHasBlocks(call)) {
			for offset := range n {
				r.memory[home][at] = element{ranks: 1 << rank, block: int32(block), offset: int32(offset), last: offset == n-1}
				at++
			}
		}
	}
	return m
}

func inputHasBlocks(call workload.Call) bool {
	return call.Kind == plan.Alltoall || call.Kind == plan.ReduceScatter || call.Kind == plan.Scatter
}

func outputHasBlocks(call workload.Call) bool {
	return call.Kind == plan.Alltoall || call.Kind == plan.Allgather || call.Kind == plan.Gather
}

// blockLengths divides one of rank's buffers, which has n elements.
func blockLengths(call workload.Call, rank, n int, hasBlocks bool) []int {
	if hasBlocks && n > 0 {
		return call.Counts(rank)
	}
	return []int{n}
}

// step delivers each message whose two ranks have reached it. It reports false if nothing was left that could happen.
func (m *machine) step() bool {
	m.now++
	m.delivered, m.waits = nil, nil
	worked := false
	for rank := range m.ranks {
		worked = m.work(rank, true) || worked
		m.post(rank)
	}
	for rank := range m.ranks {
		m.receive(rank)
	}
	for rank := range m.ranks {
		m.conclude(rank)
	}
	slices.SortStableFunc(m.delivered, func(a, b parcel) int { return cmp.Compare(a.from, b.from) })
	return worked || len(m.delivered) > 0
}

// work does the steps without messages that come next. Unless all is set it leaves
// the copies that end a plan, so that a last rearrangement can be seen by itself.
func (m *machine) work(rank int, all bool) (worked bool) {
	r := &m.ranks[rank]
	for ; len(r.steps) > 0 && !slices.ContainsFunc(r.steps[0], form.Op.Communicates); r.steps, worked = r.steps[1:], true {
		if !all && len(r.steps) == 1 && !slices.ContainsFunc(r.steps[0], form.Op.Reduces) {
			break
		}
		for _, op := range r.steps[0] {
			m.apply(rank, op, nil)
		}
	}
	return worked
}

func (m *machine) post(rank int) {
	r := &m.ranks[rank]
	if len(r.steps) == 0 || r.begun {
		return
	}
	r.begun = true
	for _, op := range r.steps[0] {
		if op.Kind == form.Send {
			r.posted = append(r.posted, parcel{rank, op.Peer, slices.Clone(r.at(op.A)), r.heard})
		}
	}
}

// receive goes through a rank's step in written order, until it needs a message that has not been posted.
func (m *machine) receive(rank int) {
	for r := &m.ranks[rank]; r.begun && r.done < len(r.steps[0]); r.done++ {
		op := r.steps[0][r.done]
		if !op.Receives() {
			m.apply(rank, op, nil)
			continue
		}
		sender := &m.ranks[op.Peer]
		i := slices.IndexFunc(sender.posted, func(p parcel) bool { return p.to == rank })
		if i < 0 || len(sender.posted[i].data) != op.Len() {
			return
		}
		p := sender.posted[i]
		sender.posted, m.delivered, r.heard = slices.Delete(sender.posted, i, i+1), append(m.delivered, p), r.heard|p.heard
		m.note(p.from, p.data)
		m.apply(rank, op, p.data)
	}
}

// conclude ends a rank's step if all of its messages are through, and otherwise notes if none has moved.
func (m *machine) conclude(rank int) {
	switch r := &m.ranks[rank]; {
	case !r.begun:
	case r.done == len(r.steps[0]) && len(r.posted) == 0:
		r.steps, r.done, r.begun = r.steps[1:], 0, false
		m.work(rank, false)
	case slices.ContainsFunc(m.delivered, func(p parcel) bool { return p.from == rank || p.to == rank }):
	case r.done < len(r.steps[0]):
		m.waits = append(m.waits, Wait{rank, r.steps[0][r.done].Peer})
	default:
		m.waits = append(m.waits, Wait{rank, r.posted[0].to})
	}
}

func (m *machine) apply(rank int, op form.Op, message []element) {
	r := &m.ranks[rank]
	if op.Kind == form.Send {
		return
	}
	dst, a, b := r.at(op.Dst), r.at(op.A), r.at(op.B)
	m.note(rank, a)
	m.note(rank, b)
	if op.Receives() {
		a, b = message, a
	}
	if !op.Reduces() {
		copy(dst, a)
		return
	}
	for i := range dst {
		dst[i] = combine(a[i], b[i])
	}
}

func (m *machine) note(rank int, data []element) {
	if m.use != nil {
		m.use(rank, m.now, data)
	}
}

func (r *runner) at(ref form.Ref) []element {
	if ref.Len == 0 {
		return nil
	}
	return r.memory[ref.Place][ref.Off:ref.End()]
}
