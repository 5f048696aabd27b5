package findings_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/bench/internal/analyze/findings"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
)

// said returns the findings about CSV, each after its tone.
func said(t *testing.T, csv string) []string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "in.csv")
	require.NoError(t, os.WriteFile(path, []byte(csv), 0o666))
	set := dataset.Load([]string{path})
	require.Empty(t, set.Warnings)
	var lines []string
	for _, section := range findings.Of(set) {
		for _, f := range section.Findings {
			lines = append(lines, string(f.Tone)+": "+f.Text)
		}
	}
	return lines
}

const columns = "algorithm,transport,settings,group,wrong,collective,ranks,bytes,time_us,ci_low_us,ci_high_us\n"

// curve writes the times of one contender at 1, 2, 4… KiB, each with an interval of ±5%. A 0 leaves a size out.
func curve(contender string, times ...float64) string {
	var out strings.Builder
	for i, time := range times {
		if time > 0 {
			fmt.Fprintf(&out, "%s,allreduce,2,%d,%f,%f,%f\n", contender, 1024<<i, time, time*0.95, time*1.05)
		}
	}
	return out.String()
}

func TestWinnersCrossoverAndLosses(t *testing.T) {
	assert.Equal(t, []string{
		"plain: mpi (vendor) is fastest from 1 KiB to 2 KiB; ring (p2p) is fastest from 4 KiB to 8 KiB.",
		"plain: The crossover lies between 2 KiB and 4 KiB, from mpi (vendor) to ring (p2p).",
		"loss: ring (p2p) against the vendor: 1.00× (geometric mean), from 0.25× at 1 KiB to 4.00× at 8 KiB. It is slower at 2 of 4 sizes: from 1 KiB to 2 KiB.",
		"plain: The least time is 1.00 µs, by mpi (vendor) at 1 KiB. Bus bandwidth peaks at 1.02 GB/s, with ring (p2p) at 8 KiB.",
	}, said(t, columns+curve("ring,p2p,,,0", 4, 4.1, 4.2, 8)+curve("mpi,vendor,,,0", 1.0001, 2.05, 8.4, 32.004)))
}

func TestNoiseIsNoCrossover(t *testing.T) {
	lines := said(t, columns+curve("ring,p2p,,,0", 1, 2.02, 3, 4.02, 9)+curve("naive,p2p,,,0", 2, 2, 3.02, 4, 6))
	assert.Equal(t, []string{
		"plain: ring (p2p) leads or shares the lead from 1 KiB to 8 KiB (within the noise of another at 3 of the 4 sizes); naive (p2p) is fastest at 16 KiB.",
		"plain: The crossover lies between 1 KiB and 16 KiB, from ring (p2p) to naive (p2p).",
	}, lines[:2])
}

func TestAMissingSizeIsNoCrossover(t *testing.T) {
	others := curve("ring,p2p,,,0", 2, 2, 2, 2) + curve("naive,p2p,,,0", 3, 3, 3, 3)
	lines := said(t, columns+others+curve("bruck,p2p,,,0", 1, 0, 1, 0))
	assert.Equal(t, "plain: bruck (p2p) is fastest from 1 KiB to 4 KiB (leaving out 1 size at which it has no time); ring (p2p) is fastest at 8 KiB.", lines[0])
	assert.NotContains(t, lines[1], "crossover")

	lines = said(t, columns+others+curve("bruck,p2p,,,0", 1, 0, 0, 4))
	assert.Equal(t, "plain: The crossover lies between 1 KiB and 8 KiB, from bruck (p2p) to ring (p2p).", lines[1])
}

func TestASharedLeadGoesToTheNearest(t *testing.T) {
	lines := said(t, columns+curve("ring,p2p,,,0", 1.01, 1.01, 1)+curve("bruck,p2p,,,0", 1, 1)+"bruck,p2p,,,0,allreduce,2,4096,4,0.9,9\n")
	assert.Equal(t, "plain: ring (p2p) shares the lead from 1 KiB to 4 KiB (a tie, within the noise).", lines[0])
}

func TestSeparateLaunchesAreSaidToBe(t *testing.T) {
	lines := said(t, columns+curve("ring,p2p,A= B=x= C=,,0", 1)+curve("ring,p2p,A=1,,0", 2))
	assert.Equal(t, "plain: ring (p2p), A unset B=x= C unset is fastest at 1 KiB.", lines[0])
	assert.Contains(t, lines[1], "caveat: The series come from separate launches")
}

func TestWrongDataNeverWins(t *testing.T) {
	lines := said(t, columns+curve("ring,p2p,,,5", 1)+curve("naive,p2p,,,0", 2)+curve("mpi,vendor,,,0", 3))
	assert.Equal(t, []string{
		"caveat: WRONG DATA in 1 case, left out of every comparison: ring (p2p).", "plain: naive (p2p) is fastest at 1 KiB.",
	}, lines[:2])
	assert.NotContains(t, strings.Join(lines[1:], ""), "ring")
}

func TestATransportsGainIsNotTheAlgorithms(t *testing.T) {
	lines := said(t, columns+curve("auto,shm,,,0", 1)+curve("ring,p2p,,,0", 2)+curve("naive,p2p,,,0", 3))
	assert.Contains(t, lines[1], "The transports differ (p2p and shm)")
	assert.Equal(t, "plain: On p2p alone: ring (p2p) is fastest at 1 KiB.", lines[2])
}

func TestTheVendorsBestSetting(t *testing.T) {
	lines := said(t, columns+curve("ring,p2p,A=1,,0", 2)+curve("mpi,vendor,A=1,,0", 4)+curve("mpi,vendor,A=2,,0", 1))
	assert.Contains(t, lines, "plain: ring (p2p), A=1 against the vendor: 2.00×.")
	assert.Contains(t, lines, "loss: The best of Tutti at each size against the best of the vendor’s series, which may come from another launch: 0.50×. It is slower.")
}

func TestATieAmongSettingsHidesNoLead(t *testing.T) {
	lines := said(t, columns+curve("auto,shm,A=1,,0", 1)+curve("auto,shm,A=2,,0", 1.01)+curve("mpi,vendor,A=1,,0", 4)+curve("mpi,vendor,A=2,,0", 3))
	assert.Contains(t, lines, "plain: With the best series of each contender: auto (shm) is fastest at 1 KiB.")
	assert.Contains(t, lines, "plain: Among the vendor’s series: mpi (vendor), A=2 is fastest at 1 KiB.")
}

func TestGroupsAreRanked(t *testing.T) {
	lines := said(t, columns+curve("auto,p2p,,inter,0", 5, 9)+curve("auto,shm,,intra,0", 1, 2))
	assert.Contains(t, lines, "plain: auto at 2 KiB, the fastest first: intra (shm) 2.00 µs, inter (p2p) 9.00 µs.")
	lines = said(t, columns+curve("auto,p2p,,inter,0", 2.1)+curve("auto,shm,,intra,0", 2))
	assert.Contains(t, lines, "plain: auto at 1 KiB, the fastest first: intra (shm) 2.00 µs, inter (p2p) 2.10 µs (within the noise of intra).")
}

func TestMicrobatching(t *testing.T) {
	lines := said(t, "backend,batch,microbatch,tokens_per_s,iteration_ms\n"+
		"put,2,1,200,10\nput,2,2,100,20\nput,4,1,250,16\nsendrecv,2,1,100,20\nsendrecv,4,1,320,12.5\n")
	assert.Equal(t, "plain: Most throughput: sendrecv with batch 4 and microbatch 1 (12.5 ms, 320 tokens/s).", lines[0])
	assert.Equal(t, "plain: Least latency: put with batch 2 and microbatch 1 (10.0 ms, 200 tokens/s).", lines[1])
	assert.Contains(t, lines[2], "has 2 points")
	assert.Equal(t, []string{
		"plain: put has 1.25× the throughput of sendrecv (geometric mean), from 0.78× to 2.00×. It is slower in 1 of 2 cases.",
		"plain: The best microbatch size on put is 1 for batch 2 (2.00× the uncut batch).",
	}, lines[3:])
}
