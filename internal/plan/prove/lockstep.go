package prove

import (
	"math/big"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/form"
)

// Lockstep runs the plans of all ranks a step at a time, on the caller's own symbols,
// so that a call can be shown. It judges nothing, and goes as far as the ranks get.
type Lockstep[E any] struct {
	// Use, if not nil, sees what a rank combines or copies, and what it has sent once that is received.
	Use func(rank int, data []E)

	Now       int          // the number of the latest step
	Delivered []Message[E] // in that step, by sender
	Waits     []Wait       // in that step

	*interpreter[E]
}

// A Wait is a rank that can do nothing in a step, because its peer is not ready.
type Wait struct{ Rank, Peer int }

// NewLockstep prepares c, whose plans must stay within their buffers. It calls fill with
// the input of each rank that has one. All other elements begin as the zero E.
func NewLockstep[E any](plans []*form.Plan, c Case, combine func(left, right E) E, fill func(rank int, input []E)) *Lockstep[E] {
	return &Lockstep[E]{interpreter: newInterpreter(plans, c, combine, fill)}
}

// Output returns a rank's output.
func (l *Lockstep[E]) Output(rank int) []E { return l.ranks[rank].result() }

// Held returns a rank's buffers, and the data of its messages that have not been received.
func (l *Lockstep[E]) Held(rank int) [][]E {
	held := slices.Clone(l.ranks[rank].memory[:])
	for _, msg := range l.unread(rank) {
		held = append(held, msg.Data)
	}
	return held
}

// unread returns what a rank has sent and nobody has received, in written order.
func (l *Lockstep[E]) unread(id int) []Message[E] {
	messages := slices.Concat(l.links[id*len(l.ranks):][:len(l.ranks)]...)
	slices.SortFunc(messages, func(a, b Message[E]) int { return a.op - b.op })
	return messages
}

// Heard returns the set of ranks that a rank knows to have entered a barrier.
func (l *Lockstep[E]) Heard(rank int) *big.Int { return l.ranks[rank].heard }

// Step delivers each message whose two ranks have reached it. It reports false if nothing was left that could happen.
func (l *Lockstep[E]) Step() bool {
	l.Now++
	l.Delivered, l.Waits = nil, nil
	worked := false
	for id := range l.ranks {
		if worked = l.work(id, true) || worked; !l.finished(id) && !l.ranks[id].begun {
			l.post(id)
		}
	}
	for id := range l.ranks {
		if l.ranks[id].begun {
			l.proceed(id)
		}
	}
	for id := range l.ranks {
		l.conclude(id)
	}
	slices.SortStableFunc(l.Delivered, func(a, b Message[E]) int { return a.From - b.From })
	return worked || len(l.Delivered) > 0
}

// work does the steps without messages that come next. Unless all is set it leaves
// the copies that end a plan, so that a last rearrangement can be seen by itself.
func (l *Lockstep[E]) work(id int, all bool) (worked bool) {
	for r := &l.ranks[id]; !l.finished(id) && !slices.ContainsFunc(l.current(id), form.Op.Communicates); r.endStep() {
		if !all && r.step == len(l.plans[id].Steps)-1 && !slices.ContainsFunc(l.current(id), form.Op.Reduces) {
			break
		}
		l.proceed(id)
		worked = true
	}
	return worked
}

// proceed goes through a rank's step in written order, until it needs a message that is missing or has the wrong length.
func (l *Lockstep[E]) proceed(id int) {
	for r, step := &l.ranks[id], l.current(id); r.op < len(step); r.op++ {
		op := &step[r.op]
		if op.Kind == form.Send {
			continue
		}
		if op.Receives() {
			msg := l.next(op.Peer, id)
			if msg == nil || len(msg.Data) != op.Len() {
				return
			}
			l.Delivered = append(l.Delivered, *msg)
			l.use(msg.From, msg.Data)
		}
		l.use(id, r.at(op.A))
		l.use(id, r.at(op.B))
		l.apply(id, op)
	}
}

// conclude ends a rank's step if all of its messages are through, and otherwise notes if none has moved.
func (l *Lockstep[E]) conclude(id int) {
	switch r := &l.ranks[id]; {
	case !r.begun:
	case r.op == len(l.current(id)) && r.unread == 0:
		r.endStep()
		l.work(id, false)
	case slices.ContainsFunc(l.Delivered, func(msg Message[E]) bool { return msg.From == id || msg.To == id }):
	case r.op < len(l.current(id)):
		l.Waits = append(l.Waits, Wait{id, l.current(id)[r.op].Peer})
	default:
		l.Waits = append(l.Waits, Wait{id, l.unread(id)[0].To})
	}
}

func (l *Lockstep[E]) use(id int, data []E) {
	if l.Use != nil {
		l.Use(id, data)
	}
}
