package prove

import (
	"math/big"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/plan"
)

// machine runs the plans of all ranks on symbolic values.
type machine struct {
	call     Case
	plans    []*form.Plan
	ranks    []rank
	values   *values
	links    [][]message                    // those not yet received, at from*size + to
	buffered bool                           // a send does not wait for its receive
	watch    func(id, op int, data []value) // if set, sees what each operation sends or writes
}

type rank struct {
	memory  [form.Places][]value
	before  [form.Places][]value // in and out as the call found them
	out, in form.Range           // as the algorithm saw them
	outOff  int                  // where out begins in memory

	step, op int      // what comes next
	begun    bool     // the step's sends have been made
	unread   int      // messages sent and not yet received
	heard    *big.Int // the set of ranks known to have entered the call
}

type message struct {
	data  []value
	heard *big.Int
}

func newMachine(plans []*form.Plan, c Case) *machine {
	m := &machine{
		call: c, plans: plans, values: newValues(),
		ranks: make([]rank, c.Size), links: make([][]message, c.Size*c.Size),
	}
	for id := range m.ranks {
		r, call := &m.ranks[id], c.Call(id)
		r.out, r.in = call.Ranges()
		in, out := r.in.Ref(), r.out.Ref()
		if call.InPlace {
			in.Place = form.Out
			in.Off, out.Off = call.Offsets()
		}
		r.outOff = out.Off
		r.memory[form.Out] = make([]value, out.End())
		r.memory[in.Place] = make([]value, max(in.End(), len(r.memory[in.Place])))
		r.memory[form.Tmp] = make([]value, plans[id].Tmp)
		if c.Collective != plan.Broadcast || id == c.Root {
			for i := range in.Len {
				r.memory[in.Place][in.Off+i] = m.values.input(origin{id, i})
			}
		}
		r.before[form.In], r.before[form.Out] = slices.Clone(r.memory[form.In]), slices.Clone(r.memory[form.Out])
		r.heard = new(big.Int).SetBit(new(big.Int), id, 1)
	}
	return m
}

// run takes every rank to the end of its plan, unless it finds a mistake.
func (m *machine) run() *Finding {
	for id := range m.ranks {
		if f := m.checkBounds(id); f != nil {
			return f
		}
	}
	if f := m.settle(); f != nil {
		return f
	}
	return m.explainWait()
}

// settle runs until no rank can go on.
func (m *machine) settle() *Finding {
	for moved := true; moved; {
		moved = false
		for id := range m.ranks {
			r := &m.ranks[id]
			step, op, begun := r.step, r.op, r.begun
			if f := m.advance(id); f != nil {
				return f
			}
			moved = moved || step != r.step || op != r.op || begun != r.begun
		}
	}
	return nil
}

func (m *machine) finished(id int) bool { return m.ranks[id].step == len(m.plans[id].Steps) }

func (m *machine) link(from, to int) *[]message { return &m.links[from*len(m.ranks)+to] }

// advance runs one rank until it has to wait.
func (m *machine) advance(id int) *Finding {
	for r := &m.ranks[id]; !m.finished(id); r.step, r.op, r.begun = r.step+1, 0, false {
		step := m.plans[id].Steps[r.step]
		if !r.begun {
			r.begun = true
			if f := m.send(id, step); f != nil {
				return f
			}
		}
		for ; r.op < len(step); r.op++ {
			op := &step[r.op]
			if op.Receives() && len(*m.link(op.Peer, id)) == 0 {
				return nil
			}
			if f := m.apply(id, op); f != nil {
				return f
			}
			if m.watch != nil && op.Kind != form.Send {
				m.watch(id, r.op, r.at(op.Dst))
			}
		}
		if r.unread > 0 && !m.buffered {
			return nil
		}
	}
	return nil
}

// send makes all sends of a step.
func (m *machine) send(id int, step []form.Op) *Finding {
	r := &m.ranks[id]
	for i := range step {
		if op := &step[i]; op.Kind == form.Send {
			if f := m.checkDefined(id, op.A); f != nil {
				return f
			}
			link := m.link(id, op.Peer)
			*link = append(*link, message{slices.Clone(r.at(op.A)), r.heard})
			r.unread++
			if m.watch != nil {
				m.watch(id, i, r.at(op.A))
			}
		}
	}
	return nil
}

// apply carries out any operation but a send. Its message, if it takes one, is there.
func (m *machine) apply(id int, op *form.Op) *Finding {
	if op.Kind == form.Send {
		return nil
	}
	for _, operand := range [...]form.Ref{op.A, op.B} {
		if f := m.checkDefined(id, operand); f != nil {
			return f
		}
	}
	r := &m.ranks[id]
	dst, left, right := r.at(op.Dst), r.at(op.A), r.at(op.B)
	if op.Receives() {
		if right = m.receive(id, op.Peer); len(right) != len(dst) {
			return found(Length, id, "rank %d sends %s to rank %d, which expects %d in step %d",
				op.Peer, plural(len(right), "element"), id, len(dst), r.step+1)
		}
		if op.Kind == form.Recv || op.PeerFirst {
			left, right = right, left
		}
	}
	if !op.Reduces() {
		copy(dst, left)
		return nil
	}
	for i := range dst {
		dst[i] = m.values.combine(left[i], right[i])
	}
	return nil
}

func (m *machine) receive(id, peer int) []value {
	link := m.link(peer, id)
	msg := (*link)[0]
	*link = (*link)[1:]
	m.ranks[peer].unread--
	if r := &m.ranks[id]; m.call.Collective == plan.Barrier {
		r.heard = new(big.Int).Or(r.heard, msg.heard)
	}
	return msg.data
}

func (r *rank) at(ref form.Ref) []value {
	if ref.Len == 0 {
		return nil
	}
	return r.memory[ref.Place][ref.Off:ref.End()]
}

func (m *machine) checkDefined(id int, ref form.Ref) *Finding {
	r := &m.ranks[id]
	if i := slices.Index(r.at(ref), undefined); i >= 0 {
		return found(Undefined, id, "rank %d reads %v[%d] in step %d, before anything has been put there",
			id, ref.Place, ref.Off+i, r.step+1)
	}
	return nil
}

// checkBounds finds operations that no executor could run. The builder makes none.
func (m *machine) checkBounds(id int) *Finding {
	memory := &m.ranks[id].memory
	for s, step := range m.plans[id].Steps {
		for i := range step {
			op := &step[i]
			if op.Communicates() && (op.Peer < 0 || op.Peer >= len(m.ranks) || op.Peer == id) {
				return found(Faulty, id, "rank %d cannot have %d as its peer in step %d", id, op.Peer, s+1)
			}
			for _, ref := range [...]form.Ref{op.Dst, op.A, op.B} {
				if ref.Len > 0 && (ref.Off < 0 || ref.End() > len(memory[ref.Place])) {
					return found(Faulty, id, "rank %d uses %v in step %d, but that buffer has %s",
						id, ref, s+1, plural(len(memory[ref.Place]), "element"))
				}
			}
			if !op.Fits() {
				return found(Faulty, id, "rank %d has operands in step %d that differ from %v in length or overlap it in part",
					id, s+1, op.Dst)
			}
		}
	}
	return nil
}
