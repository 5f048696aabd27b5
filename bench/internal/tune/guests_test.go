package tune

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/algo/ring"
	"github.com/tutti-hpc/tutti/bench/internal/launch/lockstep"
	"github.com/tutti-hpc/tutti/bench/internal/measure/bind"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/plan/catalog"
	"github.com/tutti-hpc/tutti/internal/tuning"
	"github.com/tutti-hpc/tutti/plan"
)

var borrowed = func() *plan.Algorithm {
	alg := *ring.Allreduce
	alg.Name = "borrowed"
	if err := catalog.Add(&alg); err != nil {
		panic(err)
	}
	return &alg
}()

func TestAProvedPlanOfTheProgramsOwnIsACandidate(t *testing.T) {
	require.NoError(t, collective.Run(func(c *collective.Comm) error {
		ranks, err := lockstep.New(c)
		if err != nil {
			return err
		}
		tuner := &tuner{c: c, ranks: ranks, job: tuning.Job{Setting: tuning.InProcess, Ranks: c.Size()}}
		admitted, notes, err := tuner.admit(plan.Allreduce)
		assert.Empty(t, notes)
		assert.Contains(t, candidates(tuner.job, admitted, sweep(plan.Allreduce, c.Size(), 8)[0]), bind.Option{Algorithm: borrowed})
		return err
	}, collective.InProcess(), collective.Ranks(3)))
}

func TestATableThatNeedsItsProgramSaysSo(t *testing.T) {
	rule := func(name string) tuning.Rule {
		return tuning.Rule{Collective: plan.Allreduce, Choice: tuning.Choice{Algorithm: name}}
	}
	notes := ownRules([]tuning.Rule{rule("borrowed"), rule("ring"), rule("borrowed")})
	require.Len(t, notes, 1)
	assert.Contains(t, notes[0], "borrowed is this program's own")
}
