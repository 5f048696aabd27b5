package measure

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/algo/ring"
	"github.com/tutti-hpc/tutti/bench/internal/launch/lockstep"
	"github.com/tutti-hpc/tutti/bench/internal/measure/bind"
	"github.com/tutti-hpc/tutti/bench/internal/measure/sample"
	"github.com/tutti-hpc/tutti/bench/internal/measure/workload"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/plan"
)

func TestFaultyAlgorithmsAreCaught(t *testing.T) {
	faulty := func(name string, record func(g plan.Group, out, in plan.Range)) contender {
		return contender{name, bind.Option{Algorithm: &plan.Algorithm{Name: name, Collective: plan.Allreduce, Record: record}}}
	}
	s := series{
		call:   workload.Call{Collective: allreduce, Element: workload.Element{Type: kernel.Float32}, Ranks: 3, Count: 10},
		counts: []int{10},
		contenders: []contender{
			faulty("right", ring.Allreduce.Record),
			// It follows one that left the right result in the same buffer.
			faulty("idle", func(plan.Group, plan.Range, plan.Range) {}),
			faulty("alone", func(g plan.Group, out, in plan.Range) { g.Step(plan.Copy(out, in)) }),
			faulty("short", func(g plan.Group, out, in plan.Range) { ring.Allreduce.Record(g, out.Slice(0, 9), in.Slice(0, 9)) }),
		},
	}
	wrong := map[string]int64{}
	require.NoError(t, collective.Run(func(c *collective.Comm) error {
		ranks, err := lockstep.New(c)
		if err != nil {
			return err
		}
		r, err := Spec{Method: sample.Method{Samples: 1, Calls: 1}, Checks: 2}.rank(c, ranks, func(e result.Event) error {
			for _, measured := range e.Point {
				if c.Rank() == 0 {
					wrong[measured.Ran] = *measured.Wrong
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		own := s
		own.group = group{kind: result.Global, c: c}
		return r.series(own)
	}, collective.InProcess(), collective.Ranks(3)))
	assert.Equal(t, map[string]int64{"right": 0, "idle": 30, "alone": 30, "short": 3}, wrong)
}
