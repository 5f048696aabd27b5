package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// launchWith returns a run in which auto takes 1 µs at 8 and 16 bytes, and the vendor the given times.
func launchWith(round int, theirs ...float64) (launch run) {
	for i, time := range theirs {
		launch.Rows = append(launch.Rows,
			row{Collective: "allreduce", Algorithm: auto, Transport: "shm", Bytes: 8 << i, Time: 1, Speedup: time, round: round},
			row{Collective: "allreduce", Algorithm: "mpi", Transport: vendor, Bytes: 8 << i, Time: time, Speedup: 1, round: round})
	}
	return launch
}

func TestRowHasTheGeometricMeanOfMedians(t *testing.T) {
	all := againstVendor([]run{launchWith(0, 8, 0.5), launchWith(1, 2, 0.5), launchWith(2, 9, 1)})
	require.Len(t, all, 1)
	assert.Equal(t, []string{
		"case", "allreduce", "**2.00** (1.00–3.00)", "0.50 at 16 B", "8 B: 1.00 / 8.00", "16 B: 1.00 / 0.500",
		"≥ 1.5 met; lowest ≥ 0.85 **missed**",
	}, all[0].cells("case", 1.5, lowestAllowed))
}

func TestBusyRowsAreLeftOutAndCounted(t *testing.T) {
	launches := []run{launchWith(0, 2, 8), launchWith(0, 50, 8), launchWith(0, 2, 0.1)}
	launches[1].Rows[1].Busy, launches[2].Rows[2].Busy = true, true
	var out strings.Builder
	b, next := &bench{launches: len(launches), out: &out}, 0
	runs, err := b.repeat(func() (run, error) { next++; return launches[next-1], nil })
	require.NoError(t, err)
	assert.Equal(t, "**4.00** (4.00–4.00)", againstVendor(runs)[0].cells("", 0, 0)[2])
	b.table(nil, nil, nil)
	assert.Contains(t, out.String(), "Left out: 3 rows")
}

func TestBestContenderIsJudgedOverAllLaunches(t *testing.T) {
	var runs []run
	for _, times := range [][2]float64{{1, 5}, {5, 1}, {3, 6}} {
		runs = append(runs, run{Rows: []row{
			{Algorithm: auto, Transport: "shm", Time: 4},
			{Algorithm: auto, Transport: "p2p", Time: 0.5},
			{Algorithm: "ring", Transport: "shm", Time: times[0]},
			{Algorithm: "ring", Transport: "p2p", Time: times[1]},
		}})
	}
	best := againstBest(runs)
	require.Len(t, best, 1)
	assert.InDelta(t, 0.75, best[0].speedup(0), 1e-9)
}

func TestSlowChangesOnlyTheChosenSamples(t *testing.T) {
	const others = `{"record":"header","version":1}
{"algorithm":"mpi","samples_us":[4],"transport":"vendor"}
`
	slowed, err := slow([]byte(others+`{"algorithm":"auto","calls":7,"samples_us":[4,8]}`), slowdowns[1])
	require.NoError(t, err)
	assert.Equal(t, others+`{"algorithm":"auto","calls":7,"samples_us":[5,10]}`+"\n", string(slowed))
}
