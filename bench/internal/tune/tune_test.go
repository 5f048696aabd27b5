package tune

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/bench/internal/measure/bind"
	"github.com/tutti-hpc/tutti/internal/plan/catalog"
	"github.com/tutti-hpc/tutti/internal/tuning"
	"github.com/tutti-hpc/tutti/plan"
)

func TestOnlyAClearGainCounts(t *testing.T) {
	drifting := []float64{10, 20, 40, 10}
	assert.InDelta(t, 1.25, clearGain(drifting, []float64{8, 16, 32, 8}), 1e-9)
	assert.InDelta(t, 1, clearGain(drifting, []float64{9.9, 19.8, 39.6, 9.9}), 0, "too small")
	assert.InDelta(t, 1, clearGain(drifting, []float64{5, 10, 41, 11}), 0, "too seldom")
}

func TestRulesSteerOnlyWhatWasMeasured(t *testing.T) {
	job := tuning.Job{Setting: tuning.Shared, Load: tuning.Crowded, Ranks: 3}
	naive := tuning.Choice{Algorithm: "naive", Transport: tuning.P2P, Direct: 777}
	ring := tuning.Choice{Algorithm: "ring", Transport: tuning.Shm, Tile: 64 << 10, Direct: 777}
	written := Table([]Outcome{{Rules: rules(job, plan.Allreduce, []verdict{
		{12, naive, 1.2, false}, {24, naive, 1, false}, {60, ring, 1.1, false}, {120, naive, 1, false},
	})}})
	require.Len(t, written.Rules, 2)
	table, err := tuning.Parse("tuned", []byte(written.String()))
	require.NoError(t, err)

	choose := func(job tuning.Job, bytes int) tuning.Choice {
		return table.Choose(job, plan.Allreduce, bytes, func(*plan.Algorithm) bool { return true }).Choice
	}
	assert.Equal(t, naive, choose(job, 48))
	assert.Equal(t, ring, choose(job, 49))
	assert.Equal(t, ring, choose(job, 96))
	assert.NotEqual(t, 777, choose(job, 97).Direct)
	assert.NotEqual(t, 777, choose(tuning.Job{Setting: tuning.Shared, Load: tuning.Roomy, Ranks: 3}, 48).Direct)
	assert.NotEqual(t, 777, choose(tuning.Job{Setting: tuning.Shared, Load: tuning.Crowded, Ranks: 4}, 48).Direct)
}

func TestSweepStartsAtOneElement(t *testing.T) {
	var sizes []int64
	for _, call := range sweep(plan.Alltoall, 3, 128) {
		sizes = append(sizes, call.Bytes())
	}
	assert.Equal(t, []int64{12, 24, 60, 120}, sizes)
	assert.Len(t, sweep(plan.Alltoall, 64, 8), 1)
	assert.Len(t, sweep(plan.Barrier, 3, 128), 1)
}

func TestCandidates(t *testing.T) {
	names := func(setting tuning.Setting) (list []string) {
		for _, option := range candidates(tuning.Job{Setting: setting, Ranks: 8}, catalog.For(plan.Alltoall), sweep(plan.Alltoall, 8, 8)[0]) {
			list = append(list, option.Algorithm.Name+" "+option.Transport.String())
		}
		return list
	}
	assert.Subset(t, names(tuning.Shared), []string{"bruck:4 shm", "pairwise p2p"})
	assert.NotContains(t, names(tuning.Shared), "nodeaware shm")
	assert.Contains(t, names(tuning.Nodes), "nodeaware shm")
	assert.NotContains(t, names(tuning.Unshared), "pairwise shm")

	calls := sweep(plan.Allreduce, 2, 128<<10)
	assert.Len(t, variants(bind.Option{}, calls[0]), 1)
	assert.Len(t, variants(bind.Option{}, calls[len(calls)-1]), 3*2)
}

func TestBusySizesAreNotJudged(t *testing.T) {
	calls, busy := sweep(plan.Allreduce, 2, 16), verdict{bytes: 16, gain: 1, busy: true}
	assert.Equal(t, "allreduce: cannot judge, since the machine was busy", finding(calls, []verdict{busy, busy}))
	assert.Equal(t, "allreduce: faster at 1 of 1 size, 2.00x overall and 2.00x at 8 B; leaving out 1 size at which the machine was busy",
		finding(calls, []verdict{{bytes: 8, gain: 2}, busy}))
}
