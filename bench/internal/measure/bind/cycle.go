package bind

import "github.com/tutti-hpc/tutti/bench/internal/measure/workload"

// checkedTurns is how many calls in a row a check takes from a cycle.
const checkedTurns = 8

// turns are the calls of a cycle, and the place in it. All ranks make equally many calls, so they stay in step.
type turns struct {
	calls []Bound
	next  int
}

// take moves n calls on, and returns the first of them.
func (t *turns) take(n int) (first int) {
	if t == nil {
		return 0
	}
	first = t.next
	if t.next += n; t.next >= len(t.calls) {
		t.next %= len(t.calls)
	}
	return first
}

// cycle binds each call of call's cycle, and returns what makes them by turns.
func cycle(call workload.Call, bind func(workload.Call) (Bound, error)) (Bound, error) {
	if !call.Changing {
		return bind(call)
	}
	t := new(turns)
	for _, call := range call.Cycle() {
		one, err := bind(call)
		if err != nil {
			return Bound{}, err
		}
		t.calls = append(t.calls, one)
	}
	// The calls share one stream, so to wait for any is to wait for all.
	return Bound{Run: func() error { return t.calls[t.take(1)].Run() }, Wait: t.calls[0].Wait, turns: t}, nil
}
