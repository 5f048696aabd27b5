package table

import (
	"encoding/csv"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/bench/internal/result"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// madeUp returns a run with a win, a loss, a skip, a case over its budget and one with wrong data.
func madeUp() result.Run {
	run := result.Run{Header: result.Header{
		Ranks: 3, Nodes: 1, Crowded: true, Samples: 6, Timing: result.Loop,
		MPI: &result.Library{Version: "Some MPI 1.0"}, Machine: result.Machine{CPU: "Some CPU", CPUs: 2},
	}, End: &result.End{}}
	series := result.Series{Collective: "allreduce", Ranks: 3, Nodes: 1, Dtype: "float32", Op: "sum", Root: result.NoRoot}
	for i, times := range [][]float64{{2, 0.25, 1}, {30, 25, 20}, {900, 1000, 25000}} {
		add := func(algorithm, ran, transport string, time float64) {
			run.Cases = append(run.Cases, result.Case{
				Series: series, Bytes: 8 << (9 * i), Algorithm: algorithm, Ran: ran, Transport: transport,
				Samples: []float64{time, time, time, time, time, time}, Wrong: new(int64),
			})
		}
		add("ring", "ring", "p2p", times[0])
		run.Cases = append(run.Cases, result.Case{Series: series, Bytes: 8 << (9 * i), Algorithm: "odd", Requested: "p2p", Skipped: "it needs four ranks"})
		add(result.Auto, "twostep", []string{"shm", "shm", "p2p"}[i], times[1])
		add(result.MPI, result.MPI, result.Vendor, times[2])
	}
	*run.Cases[8].Wrong, run.Cases[11].OverBudget = 5, true
	return run
}

func printed(t *testing.T, format string, runs ...result.Run) string {
	t.Helper()
	var out strings.Builder
	p, err := New(format, &out, "")
	require.NoError(t, err)
	for _, run := range runs {
		require.NoError(t, run.Replay(p))
	}
	require.NoError(t, p.Close())
	return out.String()
}

func TestTable(t *testing.T) {
	const golden = "testdata/table.txt"
	got := printed(t, "table", madeUp())
	if *update {
		require.NoError(t, os.WriteFile(golden, []byte(got), 0o666))
	}
	want, err := os.ReadFile(golden)
	require.NoError(t, err)
	assert.Equal(t, string(want), got)
}

func TestOnlyAVendorIsLeftOutOfTheBest(t *testing.T) {
	run := madeUp()
	for i, c := range run.Cases {
		if c.Algorithm == result.Auto {
			run.Cases[i].Algorithm = c.Ran
		}
	}
	*run.Cases[8].Wrong = 0
	assert.Regexp(t, `(?m)^ +4 KiB .* 20.0\* +0.80x loss .* twostep shm$`, printed(t, "table", run))

	run.Cases = slices.DeleteFunc(run.Cases, result.Case.IsVendor)
	table := printed(t, "table", run)
	assert.Regexp(t, `(?m)^ +8 B .* 8.0+x .* twostep shm$`, table)
	assert.Regexp(t, `(?m)^ +2 MiB +900\* .* 1.00x .* ring p2p$`, table)
}

func TestManyContendersFitTheWidth(t *testing.T) {
	run := madeUp()
	first := run.Cases[0]
	run.Cases = nil
	for i := range 20 {
		first.Algorithm, first.Label = fmt.Sprintf("rabenseifner-%02d", i), strings.Repeat("long \x1b[31mlabel ", 20)
		run.Cases = append(run.Cases, first)
	}
	table := printed(t, "table", run)
	assert.Contains(t, table, "rabenseifner-19")
	assert.NotContains(t, table, "\x1b")
	for line := range strings.SplitSeq(table, "\n") {
		assert.LessOrEqual(t, utf8.RuneCountInString(line), Width, line)
	}
}

func csvRows(t *testing.T, runs ...result.Run) (rows []map[string]string) {
	t.Helper()
	lines, err := csv.NewReader(strings.NewReader(printed(t, "csv", runs...))).ReadAll()
	require.NoError(t, err)
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, name := range lines[0] {
			row[name] = line[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestCSV(t *testing.T) {
	rows := csvRows(t, madeUp(), madeUp())
	require.Len(t, rows, 18, "one heading, and no rows for skipped cases")
	assert.Subset(t, rows[1], map[string]string{
		"algorithm": "auto", "ran": "twostep", "transport": "shm", "bytes": "8", "time_us": "0.25", "ci_low_us": "0.25", "barrier_us": "",
		"samples": "6", "algbw_gbs": "0.032", "busbw_gbs": "0.0426667", "speedup": "4", "wrong": "0", "root": "", "crowded": "true",
	})
}

func TestLabelsStayText(t *testing.T) {
	for label, want := range map[string]string{"=1+1": "'=1+1", "  @x": "'  @x", "-2": "'-2", "a,\"b\"\nc": "a,\"b\"\nc", "a=b": "a=b"} {
		run := madeUp()
		run.Cases[0].Label = label
		assert.Equal(t, want, csvRows(t, run)[0]["label"])
	}
}

func TestJSON(t *testing.T) {
	cut := madeUp()
	cut.End = nil
	var document struct {
		Runs []struct {
			Complete bool
			Rows     []struct {
				Speedup *float64
				Skipped string
				Samples []float64 `json:"samples_us"`
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(printed(t, "json", madeUp(), cut)), &document))
	require.Len(t, document.Runs, 2)
	assert.True(t, document.Runs[0].Complete)
	assert.False(t, document.Runs[1].Complete)
	rows := document.Runs[0].Rows
	assert.Equal(t, new(0.5), rows[0].Speedup)
	assert.Equal(t, []float64{2, 2, 2, 2, 2, 2}, rows[0].Samples)
	assert.Nil(t, rows[1].Speedup)
	assert.Equal(t, "it needs four ranks", rows[1].Skipped)
}
