package chart

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/bench/internal/measure/workload"
	"github.com/tutti-hpc/tutti/bench/internal/teach/explain"
	"github.com/tutti-hpc/tutti/bench/internal/teach/predict"
	"github.com/tutti-hpc/tutti/plan"
)

func diagramOf(t *testing.T, subject explain.Subject, ranks int) (Figure, error) {
	t.Helper()
	call := workload.Call{Collective: subject.Collective, Ranks: ranks, Count: explain.UsualCount(subject.Collective, ranks)}
	alg, err := predict.Resolve(subject.Name, call, nil)
	require.NoError(t, err)
	story, err := explain.Tell(alg, call, nil)
	require.NoError(t, err)
	return Steps(story)
}

func TestEveryAlgorithmHasALegibleDiagram(t *testing.T) {
	for _, c := range workload.Collectives() {
		subjects, err := explain.Choose(c, []string{"all"})
		require.NoError(t, err)
		for _, subject := range subjects {
			f, err := diagramOf(t, subject, 5)
			require.NoError(t, err)
			for _, text := range requireLegible(t, f) {
				for _, r := range text {
					require.True(t, inFont(r), "the font has no %q for %s", r, f.Title)
				}
			}
		}
	}
}

func TestDiagramsWidenWithTheRanks(t *testing.T) {
	alltoall := workload.Collective{Kind: plan.Alltoall}
	f, err := diagramOf(t, explain.Subject{Collective: alltoall, Name: "bruck"}, 16)
	require.NoError(t, err)
	assert.Greater(t, f.width(), pageWidth)
	assert.Contains(t, requireLegible(t, f), "p15")

	_, err = diagramOf(t, explain.Subject{Collective: alltoall, Name: "pairwise"}, 32)
	require.ErrorContains(t, err, "fewer ranks")
}
