package prove

import (
	"cmp"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/form"
)

// machine runs the plans of all ranks on symbolic values, and stops at the first mistake.
type machine struct {
	*interpreter[value]
	values   *values
	before   [][form.Tmp][]value            // each rank's in and out as the call found them
	buffered bool                           // a send does not wait for its receive
	watch    func(id, op int, data []value) // if set, sees what each operation sends or writes
}

func newMachine(plans []*form.Plan, c Case) *machine {
	m := &machine{values: newValues()}
	m.interpreter = newInterpreter(plans, c, m.values.combine, func(id int, input []value) {
		for i := range input {
			input[i] = m.values.input(origin{id, i})
		}
	})
	for _, r := range m.ranks {
		m.before = append(m.before, [...][]value{slices.Clone(r.memory[form.In]), slices.Clone(r.memory[form.Out])})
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

// advance runs one rank until it has to wait.
func (m *machine) advance(id int) *Finding {
	for r := &m.ranks[id]; !m.finished(id); r.endStep() {
		step := m.current(id)
		if !r.begun {
			if f := m.checkSends(id); f != nil {
				return f
			}
			m.post(id)
		}
		for ; r.op < len(step); r.op++ {
			op := &step[r.op]
			if op.Kind == form.Send {
				continue
			}
			if op.Receives() && m.next(op.Peer, id) == nil {
				return nil
			}
			if f := m.checkOperands(id, op); f != nil {
				return f
			}
			m.apply(id, op)
			if m.watch != nil {
				m.watch(id, r.op, r.at(op.Dst))
			}
		}
		if r.unread > 0 && !m.buffered {
			return nil
		}
	}
	return nil
}

// checkSends looks at what a rank is about to send.
func (m *machine) checkSends(id int) *Finding {
	for i, op := range m.current(id) {
		if op.Kind != form.Send {
			continue
		}
		if f := m.checkDefined(id, op.A); f != nil {
			return f
		}
		if m.watch != nil {
			m.watch(id, i, m.ranks[id].at(op.A))
		}
	}
	return nil
}

// checkOperands looks at what an operation is about to read. Its message, if it takes one, is there.
func (m *machine) checkOperands(id int, op *form.Op) *Finding {
	if f := cmp.Or(m.checkDefined(id, op.A), m.checkDefined(id, op.B)); f != nil || !op.Receives() {
		return f
	}
	if n := len(m.next(op.Peer, id).Data); n != op.Dst.Len {
		return found(Length, id, "rank %d sends %s to rank %d, which expects %d in step %d",
			op.Peer, plural(n, "element"), id, op.Dst.Len, m.ranks[id].step+1)
	}
	return nil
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
