package prove

import (
	"math/big"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/plan"
)

// An interpreter carries out the operations of all ranks on symbols of type E, of which
// the zero one stands for nothing. Whoever embeds it chooses which rank moves when.
type interpreter[E any] struct {
	call    Case
	plans   []*form.Plan
	ranks   []rank[E]
	links   [][]Message[E] // those not yet received, at from*size + to
	combine func(left, right E) E
}

type rank[E any] struct {
	memory  [form.Places][]E
	out, in form.Range // as the algorithm saw them
	outOff  int        // where out begins in memory

	step, op int      // what comes next
	begun    bool     // the step's sends have been made
	unread   int      // messages sent and not yet received
	heard    *big.Int // the set of ranks known to have entered a barrier
}

// A Message is what one operation has sent.
type Message[E any] struct {
	From, To int
	Data     []E
	Heard    *big.Int // the set of ranks that the sender knows to have entered a barrier

	op int // its index in the sender's step
}

// newInterpreter calls fill with the input of each rank that has one.
func newInterpreter[E any](plans []*form.Plan, c Case, combine func(left, right E) E, fill func(rank int, input []E)) *interpreter[E] {
	m := &interpreter[E]{call: c, plans: plans, combine: combine, ranks: make([]rank[E], c.Size), links: make([][]Message[E], c.Size*c.Size)}
	for id := range m.ranks {
		r, call := &m.ranks[id], c.Call(id)
		r.out, r.in = call.Ranges()
		in, out := r.in.Ref(), r.out.Ref()
		if call.InPlace {
			in.Place = form.Out
			in.Off, out.Off = call.Offsets()
		}
		r.outOff = out.Off
		r.memory[form.Out] = make([]E, out.End())
		r.memory[in.Place] = make([]E, max(in.End(), len(r.memory[in.Place])))
		r.memory[form.Tmp] = make([]E, plans[id].Tmp)
		if c.Collective != plan.Broadcast || id == c.Root {
			fill(id, r.at(in))
		}
		r.heard = new(big.Int).SetBit(new(big.Int), id, 1)
	}
	return m
}

func (r *rank[E]) at(ref form.Ref) []E {
	if ref.Len == 0 {
		return nil
	}
	return r.memory[ref.Place][ref.Off:ref.End()]
}

func (r *rank[E]) result() []E { return r.memory[form.Out][r.outOff:][:r.out.Ref().Len] }

func (r *rank[E]) endStep() { r.step, r.op, r.begun = r.step+1, 0, false }

func (m *interpreter[E]) finished(id int) bool { return m.ranks[id].step == len(m.plans[id].Steps) }

// current returns the step of a rank that has not finished.
func (m *interpreter[E]) current(id int) []form.Op { return m.plans[id].Steps[m.ranks[id].step] }

func (m *interpreter[E]) link(from, to int) *[]Message[E] { return &m.links[from*len(m.ranks)+to] }

// next returns the message that a receive would take, or nil.
func (m *interpreter[E]) next(from, to int) *Message[E] {
	if link := *m.link(from, to); len(link) > 0 {
		return &link[0]
	}
	return nil
}

// post begins a rank's step, by making all of its sends.
func (m *interpreter[E]) post(id int) {
	r := &m.ranks[id]
	r.begun = true
	for i, op := range m.current(id) {
		if op.Kind == form.Send {
			link := m.link(id, op.Peer)
			*link = append(*link, Message[E]{id, op.Peer, slices.Clone(r.at(op.A)), r.heard, i})
			r.unread++
		}
	}
}

// apply carries out any operation but a send. Its message, if it takes one, is there and has the right length.
func (m *interpreter[E]) apply(id int, op *form.Op) {
	r := &m.ranks[id]
	dst, left, right := r.at(op.Dst), r.at(op.A), r.at(op.B)
	if op.Receives() {
		if right = m.receive(id, op.Peer); op.Kind == form.Recv || op.PeerFirst {
			left, right = right, left
		}
	}
	if !op.Reduces() {
		copy(dst, left)
		return
	}
	for i := range dst {
		dst[i] = m.combine(left[i], right[i])
	}
}

func (m *interpreter[E]) receive(id, peer int) []E {
	link := m.link(peer, id)
	msg := (*link)[0]
	*link = (*link)[1:]
	m.ranks[peer].unread--
	if r := &m.ranks[id]; m.call.Collective == plan.Barrier {
		r.heard = new(big.Int).Or(r.heard, msg.Heard)
	}
	return msg.Data
}
