package collective_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/algo/ring"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
)

type traceEvent struct {
	Name, Cat, Ph string
	Ts, Dur       float64
	Tid, ID       int
	Args          struct {
		Name     string
		Reducing float64 `json:"reducing_us"`
	}
}

func (e traceEvent) end() float64 { return math.Round((e.Ts+e.Dur)*1e3) / 1e3 }

type chromeTrace struct {
	OtherData   struct{ Summary string }
	TraceEvents []traceEvent
}

func readTrace(t *testing.T, path string) (trace chromeTrace) {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &trace))
	return trace
}

func (c chromeTrace) where(keep func(traceEvent) bool) []traceEvent {
	return slices.DeleteFunc(slices.Clone(c.TraceEvents), func(e traceEvent) bool { return !keep(e) })
}

func (c chromeTrace) named(prefix string) []traceEvent {
	return c.where(func(e traceEvent) bool { return strings.HasPrefix(e.Name, prefix) })
}

// requireNested fails if two slices of a track overlap in part, which viewers cannot draw.
func (c chromeTrace) requireNested(t *testing.T) {
	t.Helper()
	all := c.where(func(e traceEvent) bool { return e.Ph == "X" })
	slices.SortFunc(all, func(a, b traceEvent) int { return cmp.Or(cmp.Compare(a.Ts, b.Ts), cmp.Compare(b.Dur, a.Dur)) })
	open := map[int][]traceEvent{}
	for _, e := range all {
		require.GreaterOrEqual(t, e.Ts, 0.0)
		stack := slices.DeleteFunc(open[e.Tid], func(o traceEvent) bool { return o.end() <= e.Ts })
		require.Equal(t, e.Cat == "call", len(stack) == 0, "%+v within %+v", e, stack)
		for _, outer := range stack {
			require.LessOrEqual(t, e.end(), outer.end(), "%+v within %+v", e, outer)
		}
		open[e.Tid] = append(stack, e)
	}
}

const tracedRounds = 3

var straggler = program("straggler", func(c *collective.Comm) error {
	data, next, previous := make([]int32, 300), (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	for range tracedRounds {
		if c.Rank() == 1 {
			time.Sleep(100 * time.Millisecond)
		}
		if err := collective.Allreduce(c, data, data, collective.Sum, collective.Using(ring.Allreduce)); err != nil {
			return err
		}
	}
	return collective.Sendrecv(c, data[:1], previous, data[1:2], next, 7)
})

func requireStragglerTrace(t *testing.T, path string) {
	t.Helper()
	const ranks, steps = 3, 4
	trace := readTrace(t, path)
	trace.requireNested(t)
	require.Len(t, trace.named("thread_name"), ranks)
	require.Len(t, trace.named("step "), ranks*tracedRounds*steps)
	calls := trace.named("allreduce ring/")
	require.Len(t, calls, ranks*tracedRounds)
	for _, call := range calls {
		require.Positive(t, call.Args.Reducing)
	}
	starts := map[int]traceEvent{}
	for _, e := range trace.where(func(e traceEvent) bool { return e.Ph == "s" }) {
		starts[e.ID] = e
	}
	ends := trace.where(func(e traceEvent) bool { return e.Ph == "f" })
	require.Len(t, ends, ranks*(tracedRounds*steps+1))
	require.Len(t, starts, len(ends))
	for _, end := range ends {
		require.Equal(t, starts[end.ID].Tid%ranks+1, end.Tid, "an arrow must lead to the next rank")
		if !strings.Contains(trace.OtherData.Summary, "aligned to within") {
			require.Less(t, starts[end.ID].Ts, end.Ts+1, "an arrow must not lead into the past")
		}
	}
	require.Contains(t, trace.OtherData.Summary, "Rank 1 is late")
}

func TestTraceShowsStepsMessagesAndTheLateRank(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	t.Setenv("TUTTI_TRACE", path)
	require.NoError(t, inProcess(straggler, "plain", 3))
	requireStragglerTrace(t, path)
	for _, s := range []string{"plain", "striped"} {
		mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
			require.NoError(t, os.Remove(path))
			job := launch(t, l, straggler, s, 3)
			job.RequireComplete(t, 3)
			requireStragglerTrace(t, path)
			require.Equal(t, 1, strings.Count(job.Output, "Rank 1 is late"))
			require.Equal(t, s == "striped", strings.Contains(job.Output, "aligned to within"))
		})
	}
}

func TestTraceOfConcurrentAndFailedCalls(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	t.Setenv("TUTTI_TRACE", path)
	err := collective.Run(func(c *collective.Comm) error {
		started := c.Start(func(c *collective.Comm) error {
			for range 200 {
				if err := works(c); err != nil {
					return err
				}
			}
			return nil
		})
		for range 200 {
			if err := works(c); err != nil {
				return err
			}
		}
		if err := started.Wait(); err != nil || c.Rank() == 0 {
			return cmp.Or(err, errors.New("gave up"))
		}
		return collective.Barrier(c)
	}, collective.Ranks(2))
	require.ErrorContains(t, err, "gave up")
	trace := readTrace(t, path)
	trace.requireNested(t)
	require.Len(t, trace.named("allreduce"), 800)
}

func TestTraceDestroysNoOtherFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "thesis.tex")
	require.NoError(t, os.WriteFile(path, []byte("Chapter 1"), 0o600))
	t.Setenv("TUTTI_TRACE", path)
	require.ErrorContains(t, collective.Run(works), "exists and is no trace")
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		require.Contains(t, launch(t, l, straggler, "plain", 2).Output, "exists and is no trace")
	})
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "Chapter 1", string(text))
	t.Setenv("TUTTI_TRACE", filepath.Join(path, "below"))
	require.ErrorContains(t, collective.Run(works), "cannot write the trace")
}
