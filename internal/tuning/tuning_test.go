package tuning

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/internal/plan/catalog"
	"github.com/tutti-hpc/tutti/plan"
)

func all(*plan.Algorithm) bool { return true }

func ordered(alg *plan.Algorithm) bool { return alg.Needs&plan.Commutative == 0 }

func parse(t *testing.T, rules ...string) *Table {
	t.Helper()
	table, err := Parse("mine", []byte("tutti-tuning 1\n"+strings.Join(rules, "\n")))
	require.NoError(t, err)
	return table
}

func TestVersion1OpensWhole(t *testing.T) {
	text, err := os.ReadFile("../../testdata/tuning/v1.txt")
	require.NoError(t, err)
	table, err := Parse("v1", text)
	require.NoError(t, err)
	require.NotEmpty(t, table.Rules)
	require.Equal(t, string(text), table.String())

	resaved, err := Parse("v1", []byte("\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n")))
	require.NoError(t, err)
	require.Equal(t, table, resaved)
}

func TestRuleFields(t *testing.T) {
	table := parse(t, "alltoall nodes crowded 3-16 4K bruck:4 p2p - 64K # why", "Allreduce shm any 17+ max ring - 2M max")
	require.Equal(t, []Rule{
		{plan.Alltoall, Nodes, Crowded, 3, 16, 4096, Choice{"bruck:4", P2P, 0, 65536}, 2},
		{plan.Allreduce, Shared, AnyLoad, 17, Unlimited, Unlimited, Choice{"ring", Fastest, 2 << 20, Unlimited}, 3},
	}, table.Rules)
}

func TestDamageIsNamedByLine(t *testing.T) {
	const head, good = "tutti-tuning 1\n\n", "allreduce shm roomy 2 4K ring shm - -"
	for text, want := range map[string]string{
		"":                                       "line 1: it is empty",
		good:                                     "line 1: a table begins with",
		"tutti-tuning 2":                         `line 1: the format version is "2"`,
		head + good[:20]:                         "line 3: a rule has 9 fields",
		head + "\x00\xff ":                       "line 3",
		head + strings.Repeat("#", MaxFileBytes): "longer than",
	} {
		_, err := Parse("mine", []byte(text))
		require.ErrorContains(t, err, want)
	}
	for i, column := range strings.Fields(columns) {
		for _, damage := range []string{"-1", "4X", "9-3", "99999999999999999999G"} {
			fields := strings.Fields(good)
			fields[i] = damage
			_, err := Parse("mine", []byte(head+strings.Join(fields, " ")))
			require.ErrorContains(t, err, "mine, line 3: ")
			require.ErrorContains(t, err, column)
		}
	}
}

func TestFirstRuleThatServesWins(t *testing.T) {
	table := parse(t, "allreduce shm roomy 6 1K ring - - -", "allreduce shm roomy 6 2K naive - - -")
	job := Job{Shared, Roomy, 6}
	require.Equal(t, "ring", table.Choose(job, plan.Allreduce, 1024, all).Algorithm)
	require.Equal(t, "naive", table.Choose(job, plan.Allreduce, 1025, all).Algorithm)
	require.Equal(t, `line 3 of the table "mine"`, table.Choose(job, plan.Allreduce, 8, ordered).Why())
	require.Contains(t, table.Choose(job, plan.Allreduce, 4096, all).Why(), "cost model")
	require.Contains(t, table.Choose(Job{Shared, Crowded, 6}, plan.Allreduce, 8, all).Why(), "built-in")
}

func TestCrowdedFiguresDoNotSteerARoomyMachine(t *testing.T) {
	table, job := parse(t, "allreduce shm crowded 8 max naive - - -"), Job{Shared, Roomy, 8}
	require.Contains(t, table.Choose(job, plan.Allreduce, 8, all).Why(), "cost model")
}

func TestModelTradesStepsAgainstBytes(t *testing.T) {
	choose := func(setting Setting, ranks int, collective plan.Collective, bytes int) string {
		return cheapest(Job{setting, Roomy, ranks}, collective, bytes, all).Algorithm
	}
	require.Equal(t, "recdoubling", choose(Network, 64, plan.Allreduce, 8))
	require.Equal(t, "rabenseifner", choose(Network, 64, plan.Allreduce, 1<<20))
	require.Equal(t, "circulant", choose(Network, 100, plan.Allreduce, 1<<20), "it needs no fold")
	require.Equal(t, "bruck", choose(Network, 256, plan.Alltoall, 2048))
	require.Equal(t, "pairwise", choose(Network, 256, plan.Alltoall, 1<<28))
	require.Equal(t, "scattered", choose(Shared, 8, plan.Alltoall, 64))
}

func TestEveryCallGetsAnAlgorithm(t *testing.T) {
	plain := func(alg *plan.Algorithm) bool { return alg.Needs == 0 }
	for _, collective := range catalog.Collectives() {
		for _, setting := range []Setting{InProcess, Shared, Unshared, Nodes, Network} {
			for _, ranks := range []int{1, 2, 7, 4096} {
				for _, bytes := range []int{0, 1 << 20, Unlimited} {
					d := (*Table)(nil).Choose(Job{setting, Roomy, ranks}, collective, bytes, plain)
					require.True(t, d.Plan != nil && plain(d.Plan) && d.Plan.Collective == collective, "%v %v %d %d", collective, setting, ranks, bytes)
				}
			}
		}
	}
}
