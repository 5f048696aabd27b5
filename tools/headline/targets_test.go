package main

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// timed returns the rows of a plain program, at sizes that double from 8 bytes.
func timed(times ...float64) (rows []row) {
	for i, time := range times {
		rows = append(rows, row{Collective: "allreduce", Bytes: 8 << i, Time: time})
	}
	return rows
}

func TestTargetIsJudgedAgainstTheFastestLibraryAtEachSize(t *testing.T) {
	// The machine is three times as slow during B's launches.
	libraries := curves(slices.Concat(paired(0, timed(1, 1), "A", timed(4, 8)), paired(0, timed(3, 3), "B", timed(27, 2.7))))
	rows := twoRanks.speedups(libraries, curves(paired(0, timed(1, 1), baseline, timed(0.5, 0.5))))
	var got [][]string
	for _, cells := range rows {
		got = append(got, []string{cells[0], cells[2], cells[6]})
	}
	assert.Equal(t, [][]string{
		{"**The fastest of 2 at each size**", "**1.90** (1.90–1.90)", "≥ 1.6 met; lowest ≥ 0.95 **missed**"},
		{"A", "**5.66** (5.66–5.66)", ""},
		{"B", "**2.85** (2.85–2.85)", ""},
		{baseline, "**0.50** (0.50–0.50)", ""},
	}, got)
}

func TestFairnessIsJudgedAtEachSize(t *testing.T) {
	c := curves(paired(0, timed(1, 1, 1, 1), "A", timed(1.05, 1.2, 0.8)))[0]
	assert.Equal(t, []string{"A", "allreduce", "1.05", "8 B: 1.00 / 1.05", "each within 10% met"}, fairnessCells(c, []int64{8}))
	assert.Equal(t, []string{"1.05", "**1.20**", "**0.80**", "busy", "8 B: 1.00 / 1.05", "each within 10% **missed**"},
		fairnessCells(c, []int64{8, 16, 32, 64})[2:])
}

func TestOddRoundsGoBackwards(t *testing.T) {
	var clock float64
	tick := func() ([]row, error) { clock++; return timed(clock), nil }
	for round, want := range [][][]row{{timed(1), timed(2)}, {timed(4), timed(3)}} {
		rows, err := byTurns(round, tick, tick)
		require.NoError(t, err)
		assert.Equal(t, want, rows)
	}
}

func TestParsePlain(t *testing.T) {
	const heading = "a library's warning\ncase,bytes,time_us,cpu_us\n"
	rows, err := parsePlain(heading + "allreduce,8,0.25,\nstraggler,8,40,900\n")
	require.NoError(t, err)
	assert.Equal(t, []row{{Collective: "allreduce", Bytes: 8, Time: 0.25}, {Collective: "straggler", Bytes: 8, Time: 40, cpu: 900}}, rows)
	for _, body := range []string{"", "allreduce,8\n", "allreduce,8,,\n", "allreduce,8,fast,\n"} {
		_, err := parsePlain(heading + body)
		assert.Error(t, err, body)
	}
}
