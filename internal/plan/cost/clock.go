package cost

import (
	"container/heap"
	"math"
)

// tolerance is the relative difference within which two times are one instant.
const tolerance = 1e-11

// A clock hands out events in the order of their times. Ranks mostly move in
// lockstep, so it sorts instants and not single events.
type clock struct {
	model   Model
	now     Path // the chain that led to the present
	scope   scope
	due     instants
	fresh   []*instant // some of those made since the clock last moved
	spare   []*instant
	counter int
}

// An event is the index of a message that arrives, or the complement of a rank whose local work ends.
type event = int32

type instant struct {
	time        float64
	number      int
	path, delay Path
	events      []event
}

// A scope is the factors by which all lengths can be multiplied without changing the order of events.
type scope struct{ low, high float64 }

func (s scope) holds(factor float64) bool {
	const margin = 1 + 1e-6
	return factor == 1 || s.low*margin < factor && factor*margin < s.high
}

func newClock(m Model) clock { return clock{model: m, scope: scope{0, math.Inf(1)}} }

func (c *clock) after(delay Path, e event) {
	for _, in := range c.fresh {
		if in.delay == delay {
			in.events = append(in.events, e)
			return
		}
	}
	var in *instant
	if last := len(c.spare) - 1; last >= 0 {
		in, c.spare = c.spare[last], c.spare[:last]
	} else {
		in = new(instant)
	}
	path := c.now.plus(delay)
	c.counter++
	*in = instant{path.Time(c.model), c.counter, path, delay, append(in.events[:0], e)}
	heap.Push(&c.due, in)
	if len(c.fresh) < 8 {
		c.fresh = append(c.fresh, in)
	}
}

// tick moves to the next instant and handles its events. It reports false if there is none.
func (c *clock) tick(handle func(event)) bool {
	if len(c.due) == 0 {
		return false
	}
	c.keepOrder(c.due[0].path, false)
	for end := c.due[0].time * (1 + tolerance); len(c.due) > 0 && c.due[0].time <= end; {
		in := heap.Pop(&c.due).(*instant)
		c.fresh = c.fresh[:0]
		c.keepOrder(in.path, true)
		for _, e := range in.events {
			handle(e)
		}
		c.spare = append(c.spare, in)
	}
	return true
}

// keepOrder moves to next, and narrows the scope to the factors at which that stays later than now, or together with it.
func (c *clock) keepOrder(next Path, together bool) {
	fixed := (next.Messages - c.now.Messages) * c.model.Alpha
	growing := next.byteTime(c.model) - c.now.byteTime(c.model)
	switch {
	case together && (fixed != 0 || math.Abs(growing) > tolerance*next.byteTime(c.model)):
		c.scope = scope{1, 1}
	case together:
	case fixed < 0:
		c.scope.low = max(c.scope.low, -fixed/growing)
	case growing < 0:
		c.scope.high = min(c.scope.high, -fixed/growing)
	}
	c.now = next
}

// instants is a heap, earliest first.
type instants []*instant

func (h instants) Len() int { return len(h) }

func (h instants) Less(i, j int) bool {
	return h[i].time < h[j].time || h[i].time == h[j].time && h[i].number < h[j].number
}

func (h instants) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *instants) Push(in any)  { *h = append(*h, in.(*instant)) }

func (h *instants) Pop() any {
	last := len(*h) - 1
	in := (*h)[last]
	*h = (*h)[:last]
	return in
}
