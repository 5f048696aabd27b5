package compare

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
)

// A state is the time of the barrier, of auto and of the vendor. A vendor of 0 did not run, and a barrier of 0 was not timed.
type state struct{ barrier, ours, vendors float64 }

// launches makes up one launch in each state.
func launches(random *rand.Rand, states ...state) (all []dataset.Row) {
	for _, s := range states {
		names := []string{"auto"}
		if s.vendors > 0 {
			names = append(names, "mpi")
		}
		rows := launch(random, func(name string, _ int) float64 { return map[string]float64{"auto": s.ours, "mpi": s.vendors}[name] }, names...)
		for i := range rows {
			rows[i].Barrier = s.barrier
		}
		all = append(all, rows...)
	}
	return all
}

func TestWhatTheMachineExplains(t *testing.T) {
	near, busy, far := state{0.1, 1, 1}, state{0.14, 1.3, 1.7}, state{0.3, 2.8, 1.7}
	for name, test := range map[string]struct {
		base, fresh []state
		slower      int
	}{
		"the cores move apart":                   {[]state{near}, []state{far}, 0},
		"they move together":                     {[]state{far}, []state{near}, 0},
		"the vendor gains more from an idle one": {[]state{busy}, []state{near}, 0},
		"more than a move explains":              {[]state{near}, []state{{0.3, 9, 1.7}}, sizes},
		"the barrier alone is much slower":       {[]state{near}, []state{{0.3, 2.8, 1}}, sizes},
		"it is a little slower":                  {[]state{near}, []state{{0.125, 1.25, 1}}, sizes},
		"all but the barrier drifts":             {[]state{near}, []state{{0.1, 1.5, 1.5}}, 0},
		"ours does not gain with the vendor":     {[]state{near}, []state{{0.1, 0.75, 0.6}}, sizes},
		"no vendor, and a busy machine":          {[]state{{0.1, 1, 0}}, []state{{0.13, 1.3, 0}}, 0},
		"no vendor, and a steady machine":        {[]state{{0.1, 1, 0}}, []state{{0.1, 1.25, 0}}, sizes},
		"repeats in other proportions":           {[]state{near, near, far}, []state{far, far}, 0},
		"a slowdown among mixed repeats": {
			[]state{near, far, busy, far}, []state{{0.1, 1.25, 1}, {0.3, 3.5, 1.7}, {0.1, 1.25, 1}, {0.14, 1.62, 1.7}}, sizes,
		},
		"everything is slower in every repeat": {
			slices.Repeat([]state{near}, 3), slices.Repeat([]state{{0.125, 1.25, 1.25}}, 3), 2 * sizes,
		},
		"repeats in which only the vendor gains": {
			slices.Repeat([]state{{0, 1, 1}}, 3), slices.Repeat([]state{{0, 1, 0.7}}, 3), 0,
		},
	} {
		random := rand.New(rand.NewPCG(4, 4))
		require.Equal(t, test.slower, compareRows(launches(random, test.base...), launches(random, test.fresh...), 0.05).Count(Slower), name)
	}
}

func TestAnExcuseIsNoted(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	report := compareRows(launches(random, state{0.1, 1, 1}), launches(random, state{0.3, 2.8, 1.7}), 0.05)
	require.Equal(t, sizes, report.Count(Noise))
	require.Contains(t, strings.Join(report.Notes, " "), "The machine was not the same for both sides, which may explain the change in 20 cases")
}

func TestRepeatsAreComparedLikeWithLike(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	base := launches(random, state{0.1, 1, 1}, state{0.1, 1, 1}, state{0.3, 2.8, 1.7})
	fresh := launches(random, state{0.1, 1.25, 1}, state{0.1, 1.25, 1}, state{0.3, 3.5, 1.7}, state{0.3, 3.5, 1.7}, state{0.1, 1.25, 1})
	require.InDelta(t, 0.25, compareRows(base, fresh, 0.05).Curves[0].Change(), 0.02)
}

func TestAnUnevenVendorIsAPoorYardstick(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	base := launch(random, always(1), "auto", "mpi")
	for swing, slower := range map[float64]int{0: 6, 0.3: 0} {
		fresh := launch(random, func(name string, size int) float64 {
			return math.Exp(swing*math.Sin(float64(size)/3)) * only("auto", 1.3, 8, 9, 10, 11, 12, 13)(name, size)
		}, "auto", "mpi")
		require.Equal(t, slower, compareRows(base, fresh, 0.05).Count(Slower))
	}
}

func TestAnotherTransportIsNotTheMachine(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	base, fresh := launches(random, state{0.1, 1, 1}), launches(random, state{0.3, 2.8, 1.7})
	for i := range fresh {
		if !fresh[i].IsVendor() {
			fresh[i].Transport = "p2p"
		}
	}
	require.Equal(t, sizes, compareRows(base, fresh, 0.05).Count(Slower))
}
