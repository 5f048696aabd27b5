package sample

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A world is one rank with a clock that only its calls advance.
type world struct {
	now time.Duration
	// skew is how long the next barrier waits, and slowest is another rank's time for everything.
	skew, slowest time.Duration
	barrier       time.Duration // what every barrier takes
	log           strings.Builder
}

func (w *world) Barrier() error {
	w.now, w.skew = w.now+w.skew+w.barrier, 0
	w.log.WriteByte('|')
	return nil
}

func (w *world) Max(times []time.Duration) error {
	for i := range times {
		times[i] = max(times[i], w.slowest)
	}
	return nil
}

func (w *world) timer(m Method) *Timer {
	t := NewTimer(m, w)
	t.clock = func() time.Duration { return w.now }
	return t
}

// contender's first calls take the given times, and all later ones the last of them.
func (w *world) contender(name byte, times ...time.Duration) *Contender {
	return &Contender{Call: func() error {
		w.now += times[0]
		if len(times) > 1 {
			times = times[1:]
		}
		w.log.WriteByte(name)
		return nil
	}}
}

func TestCalibration(t *testing.T) {
	const fast = 100 * time.Nanosecond
	for name, times := range map[string][]time.Duration{
		"steady":          {fast},
		"slow first call": {time.Second, fast},
		"hiccups":         {time.Millisecond, 4 * time.Millisecond, fast, 4 * time.Millisecond, fast},
	} {
		t.Run(name, func(t *testing.T) {
			w := new(world)
			c := w.contender('a', times...)
			require.NoError(t, w.timer(Method{Samples: 7, Warmups: 5, Budget: 500 * time.Millisecond}).Compare([]*Contender{c}))
			assert.InDelta(t, 7500, c.Calls, 2500)
			assert.Equal(t, []float64{0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1}, c.Samples)
		})
	}
}

func TestMisledCalibrationRecovers(t *testing.T) {
	w := new(world)
	c := w.contender('a', time.Millisecond, time.Millisecond, time.Microsecond)
	require.NoError(t, w.timer(Method{Samples: 25, Warmups: 2}).Compare([]*Contender{c}))
	assert.Equal(t, 512, c.Calls)
}

func TestBudgetCutsOnlyTheSlowContender(t *testing.T) {
	w := new(world)
	fast, slow, glacial := w.contender('a', time.Microsecond), w.contender('b', 25*time.Millisecond), w.contender('c', time.Second)
	require.NoError(t, w.timer(Method{Samples: 25, Warmups: 5, Budget: 500 * time.Millisecond}).Compare([]*Contender{fast, slow, glacial}))
	assert.Len(t, fast.Samples, 25)
	assert.Len(t, slow.Samples, 16)
	assert.Len(t, glacial.Samples, minSamples)
	assert.Equal(t, 2+minSamples, strings.Count(w.log.String(), "c"))
}

func TestContendersTakeTurnsInChangingOrder(t *testing.T) {
	w := new(world)
	require.NoError(t, w.timer(Method{Samples: 20, Calls: 1}).Compare([]*Contender{w.contender('a', 1), w.contender('b', 1)}))
	calls := strings.ReplaceAll(w.log.String(), "|", "")
	rounds := map[string]int{}
	for i := 0; i < len(calls); i += 2 {
		rounds[calls[i:i+2]]++
	}
	assert.Equal(t, 20, rounds["ab"]+rounds["ba"])
	assert.Len(t, rounds, 2)
}

func TestSkewIsNotCharged(t *testing.T) {
	w := new(world)
	skewing := &Contender{Call: func() error { w.skew = time.Second; return nil }}
	next := w.contender('a', time.Microsecond)
	require.NoError(t, w.timer(Method{Samples: 3, Warmups: 1, Calls: 2}).Compare([]*Contender{skewing, next}))
	assert.Equal(t, []float64{1, 1, 1}, next.Samples)
}

func TestSinglyLeavesOutRewriteAndBarriers(t *testing.T) {
	w := new(world)
	timer := w.timer(Method{Singly: true, Samples: 1, Calls: 2})
	timer.Rewrite = func() {
		w.now, w.skew = w.now+time.Second, time.Second
		w.log.WriteByte('w')
	}
	c := w.contender('a', 2*time.Microsecond, 8*time.Microsecond)
	w.slowest = 4 * time.Microsecond
	require.NoError(t, timer.Compare([]*Contender{c}))
	assert.Equal(t, "||w||aw||a", w.log.String())
	assert.Equal(t, []float64{6}, c.Samples, "the mean of each call's slowest rank")
}

func TestFixedCallsAndWarmups(t *testing.T) {
	w := new(world)
	require.NoError(t, w.timer(Method{Samples: 2, Warmups: 7, Calls: 3}).Compare([]*Contender{w.contender('a', 1)}))
	assert.Equal(t, "||a||aaaa||aa"+"a||aaa"+"a||aaa", w.log.String())
}

func TestAllGetALeadInOrNone(t *testing.T) {
	for slow, want := range map[time.Duration]int{time.Millisecond: 1 + 2*4, 20 * time.Millisecond: 1 + 4} {
		w := new(world)
		timer := w.timer(Method{Samples: 4, Warmups: 1, Calls: 1, Budget: 100 * time.Millisecond})
		require.NoError(t, timer.Compare([]*Contender{w.contender('a', time.Microsecond), w.contender('b', slow)}))
		assert.Equal(t, want, strings.Count(w.log.String(), "a"), slow)
		assert.Equal(t, want, strings.Count(w.log.String(), "b"), slow)
	}
}

func TestFailedCallEndsTheComparison(t *testing.T) {
	broken := errors.New("broken")
	err := new(world).timer(Method{Samples: 1, Warmups: 1}).Compare([]*Contender{{Call: func() error { return broken }}})
	assert.ErrorIs(t, err, broken)
}

func TestTheClockStopsAfterQueuedWork(t *testing.T) {
	for singly, want := range map[bool]string{false: "||aaaw", true: "||||aw||aw||aw"} {
		w, queued := new(world), time.Duration(0)
		c := &Contender{Calls: 3, Call: func() error {
			queued += 7 * time.Microsecond
			return w.log.WriteByte('a')
		}, Wait: func() error {
			w.now, queued = w.now+queued, 0
			return w.log.WriteByte('w')
		}}
		require.NoError(t, w.timer(Method{Singly: singly, Samples: 1, Calls: 3}).Round([]*Contender{c}))
		assert.Equal(t, []float64{7}, c.Samples)
		assert.Equal(t, want, w.log.String())
	}
}

func TestProbeTimesTheBarrierAndLeavesTheSamples(t *testing.T) {
	w := &world{barrier: 2 * time.Microsecond}
	timer := w.timer(Method{Samples: 3, Calls: 1})
	for _, want := range [][]float64{nil, {2, 2, 2}, {2, 2, 2}} {
		c := w.contender('a', 5*time.Microsecond)
		timer.Probe = want != nil
		require.NoError(t, timer.Compare([]*Contender{c}))
		assert.Equal(t, want, timer.Barriers)
		assert.Equal(t, []float64{5, 5, 5}, c.Samples)
	}
}

func TestCompareExactlyPreparesAndChecksEveryCall(t *testing.T) {
	w := new(world)
	c := w.contender('a', time.Second, time.Millisecond)
	c.Before, c.After = w.contender('<', time.Hour).Call, w.contender('>', time.Hour).Call
	timer := w.timer(Method{Samples: 2, Warmups: 1, Calls: 1})
	require.NoError(t, timer.CompareExactly([]*Contender{c}))
	assert.Equal(t, strings.Repeat("<||a>", 3), w.log.String())
	assert.Equal(t, []float64{1000, 1000}, c.Samples)

	broken := errors.New("broken")
	c.After = func() error { return broken }
	assert.ErrorIs(t, timer.CompareExactly([]*Contender{c}), broken)
}

func TestNoContenderPaysForItsClock(t *testing.T) {
	const call = 100 * time.Nanosecond
	w := new(world)
	timer := w.timer(Method{Singly: true, Samples: 2, Calls: 3, Warmups: 1})
	timer.clock = func() time.Duration {
		w.now += 40 * time.Nanosecond
		return w.now
	}
	inGo, inC := w.contender('a', call), &Contender{Loop: func(n int) (time.Duration, error) {
		w.now += time.Microsecond // to get there and back
		return time.Duration(n)*call + 20*time.Nanosecond, nil
	}}
	require.NoError(t, timer.Compare([]*Contender{inGo, inC}))
	assert.Equal(t, []float64{0.1, 0.1}, inGo.Samples)
	assert.Equal(t, inGo.Samples, inC.Samples)
}
