package study

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/bench/internal/launch/lockstep"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/gpipe"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/link"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/outcome"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/job"
)

func tiny(backends ...*link.Backend) Spec {
	return Spec{
		Backends: backends, Batches: []int{5}, Microbatches: []int{2}, Samples: 2, Warmups: 1,
		Model: outcome.Model{Sequence: 3, Width: 37, Hidden: 5},
	}
}

func measure(t *testing.T, s Spec, stages int, options ...collective.RunOption) (run outcome.Run) {
	t.Helper()
	require.NoError(t, collective.Run(func(c *collective.Comm) error {
		ranks, err := lockstep.New(c)
		if err != nil {
			return err
		}
		return s.Run(c, ranks, func(e outcome.Event) error {
			switch {
			case c.Rank() != 0:
			case e.Header != nil:
				run.Header = *e.Header
			default:
				run.Cases, run.End = append(run.Cases, e.Point...), e.End
			}
			return nil
		})
	}, append(options, collective.InProcess(), collective.Ranks(stages))...))
	require.Len(t, run.Cases, run.Header.Cases)
	require.Len(t, run.Cases, run.End.Cases)
	return run
}

func TestEveryCutGivesTheResultOfNoPipeline(t *testing.T) {
	for _, stages := range []int{1, 2, 3, 5} {
		s := tiny(link.Backends()...)
		s.Batches, s.Microbatches, s.Model.Layers = []int{7, 1}, []int{Every}, 7
		run := measure(t, s, stages)
		require.Len(t, run.Cases, 2*(1+7))
		for _, c := range run.Cases {
			require.Equal(t, new(int64), c.Wrong, "%+v", c)
			require.Len(t, c.Samples, s.Samples)
		}
	}
}

func TestSizes(t *testing.T) {
	require.Equal(t, []int{1, 2, 4, 6}, Spec{}.sizes(6))
	require.Equal(t, []int{1, 2, 4, 8}, Spec{}.sizes(8))
	require.Equal(t, []int{3, 5}, Spec{Microbatches: []int{9, 5, 3}}.sizes(8))
}

// A tampered link has its sends pass through a function.
type tampered struct {
	gpipe.Link
	send func(gpipe.Direction, gpipe.Microbatch) error
}

func (l tampered) Send(d gpipe.Direction, m gpipe.Microbatch) error { return l.send(d, m) }

// tamper returns a backend that calls before ahead of each send of inner's.
func tamper(inner *link.Backend, before func(*link.Fabric, gpipe.Direction, gpipe.Microbatch)) *link.Backend {
	return &link.Backend{Name: inner.Name, Open: func(f *link.Fabric) (gpipe.Link, string) {
		l, _ := inner.Open(f)
		return tampered{l, func(d gpipe.Direction, m gpipe.Microbatch) error {
			before(f, d, m)
			return l.Send(d, m)
		}}, ""
	}}
}

func TestOneWrongElementInOneStepIsFound(t *testing.T) {
	for _, direction := range gpipe.Directions {
		t.Run(fmt.Sprint("direction ", direction), func(t *testing.T) {
			sends := 0
			faulty := tamper(link.Put, func(f *link.Fabric, d gpipe.Direction, m gpipe.Microbatch) {
				if f.Place.Stage == 1 && d == direction {
					if sends++; sends == 5 {
						f.Ports.Output(d, m)[3]++
					}
				}
			})
			cases := measure(t, tiny(link.SendRecv, faulty), 3).Cases
			require.False(t, cases[0].IsWrong())
			require.True(t, cases[1].IsWrong())
		})
	}
}

// An idle link moves nothing.
type idle struct{ gpipe.Link }

func (idle) Send(gpipe.Direction, gpipe.Microbatch) error    { return nil }
func (idle) Receive(gpipe.Direction, gpipe.Microbatch) error { return nil }

func TestAnotherBackendsDataDoesNotPass(t *testing.T) {
	s := tiny(link.SendRecv, &link.Backend{Name: "idle", Open: func(f *link.Fabric) (gpipe.Link, string) {
		l, _ := link.Put.Open(f)
		return idle{l}, ""
	}})
	cases := measure(t, s, 2).Cases
	require.False(t, cases[0].IsWrong())
	require.True(t, cases[1].IsWrong())
}

func TestBackendsTakeTurns(t *testing.T) {
	var order []string
	noted := func(b *link.Backend) *link.Backend {
		return tamper(b, func(f *link.Fabric, _ gpipe.Direction, m gpipe.Microbatch) {
			if f.Place.Stage == 0 && m.First == 0 {
				order = append(order, b.Name)
			}
		})
	}
	s := tiny(noted(link.SendRecv), noted(link.Put))
	s.Samples = 9
	measure(t, s, 2)
	rounds := slices.Collect(slices.Chunk(order, 2))
	require.Len(t, rounds, s.Warmups+s.Samples)
	for _, round := range rounds {
		require.ElementsMatch(t, []string{"sendrecv", "put"}, round)
	}
	require.Subset(t, rounds, [][]string{{"sendrecv", "put"}, {"put", "sendrecv"}})
}

func TestPutIsSkippedAcrossNodes(t *testing.T) {
	twoNodes := collective.RunOption(job.Configure(func(cfg *job.Config) { cfg.Node = func(rank int) int { return rank / 2 } }))
	cases := measure(t, tiny(link.Backends()...), 4, twoNodes).Cases
	put := slices.IndexFunc(cases, func(c outcome.Case) bool { return c.Backend == "put" })
	require.Contains(t, cases[put].Skipped, "on 2 nodes")
	require.Empty(t, cases[put].Samples)
	require.Nil(t, cases[put].Wrong)
	require.True(t, cases[1-put].Row().Valid())
}
