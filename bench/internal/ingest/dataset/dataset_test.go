package dataset_test

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
	"github.com/tutti-hpc/tutti/bench/internal/output/table"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/outcome"
	"github.com/tutti-hpc/tutti/bench/internal/result"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o666))
}

// run has ring and the vendor at one size, with three samples around each time.
func run(ranks int, ring, vendor float64) result.Run {
	r := result.Run{Header: result.Header{Ranks: ranks, Nodes: 1, Timing: result.Loop, Points: 1}, End: &result.End{Cases: 2}}
	series := result.Series{
		Collective: "allreduce", Ranks: ranks, Nodes: 1, Group: result.Global, Device: "cpu", Dtype: "float32", Op: "sum",
		Root: result.NoRoot, Placement: result.OutOfPlace, Buffers: result.OrdinaryBuffers,
	}
	r.Cases = []result.Case{
		{Algorithm: "ring", Requested: "p2p", Transport: "p2p", Samples: []float64{ring - 0.5, ring, ring + 0.5}},
		{Algorithm: result.MPI, Transport: result.Vendor, Samples: []float64{vendor - 0.5, vendor, vendor + 0.5}},
	}
	for i := range r.Cases {
		r.Cases[i].Series, r.Cases[i].Bytes, r.Cases[i].BlockBytes, r.Cases[i].Wrong = series, 4096, 4096, new(int64(0))
	}
	return r
}

func store(t *testing.T, path string, r result.Run) {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, r.Replay(result.Writer{To: &out}))
	write(t, path, out.String())
}

func names(s *dataset.Set) []string {
	return lo.Map(dataset.Layers(s.Rows), func(l dataset.Layer, _ int) string { return l.String() })
}

func warnings(s *dataset.Set) []string {
	return lo.Map(s.Warnings, func(w dataset.Warning, _ int) string { return w.String() })
}

func TestRepeatsOfASweepArePooled(t *testing.T) {
	t.Chdir(t.TempDir())
	for i, ring := range []float64{2, 30, 4} {
		r := run(2, ring, 8)
		r.Header.Repeat, r.Header.Crowded = i+1, i == 1
		store(t, fmt.Sprintf("sweep/np2/repeat%d.jsonl", i+1), r)
	}
	for _, inputs := range [][]string{{"sweep"}, {"sweep", "sweep/np2"}, {"sweep/np2/repeat1.jsonl", "sweep/np2/repeat2.jsonl", "sweep/np2/repeat3.jsonl"}} {
		s := dataset.Load(inputs)
		require.Equal(t, []string{"ring (p2p)", "mpi (vendor)"}, names(s))
		ring := s.Rows[0]
		assert.Equal(t, []float64{4, 2, 2}, []float64{ring.Time, ring.Speedup, math.Ceil(ring.Low)})
		assert.GreaterOrEqual(t, ring.High, 30.0)
		assert.Equal(t, "9 samples from 3 launches", dataset.Sampling([]dataset.Origin{ring.Origin}))
		assert.True(t, ring.Crowded)
	}
}

func TestFilesAreNamedOnlyWhereTheyClash(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, folder := range []string{"old", "new"} {
		store(t, folder+"/np2.jsonl", run(2, 2, 4))
		store(t, folder+"/np4.jsonl", run(4, 3, 4))
	}
	store(t, "both/before.jsonl", run(2, 2, 4))
	store(t, "both/after.jsonl", run(2, 2, 4))
	store(t, "loop/run1.jsonl", run(2, 2, 4))
	store(t, "loop/run2.jsonl", run(2, 2, 4))
	other := run(2, 2, 4)
	other.Header.MPI = &result.Library{Version: "MPICH 4.0"}
	store(t, "libraries/run1.jsonl", run(2, 2, 4))
	store(t, "libraries/run2.jsonl", other)

	files := func(inputs ...string) []string {
		return slices.Sorted(maps.Keys(lo.KeyBy(dataset.Load(inputs).Rows, func(r dataset.Row) string { return r.Layer.File })))
	}
	assert.Equal(t, []string{""}, files("old/np2.jsonl", "new/np4.jsonl"))
	assert.Equal(t, []string{"new", "old"}, files("old", "new"))
	assert.Equal(t, []string{"after", "before"}, files("both"))
	assert.Equal(t, []string{""}, files("loop"))
	assert.Equal(t, []string{"run1", "run2"}, files("loop/run1.jsonl", "loop/run2.jsonl"))
	assert.Equal(t, []string{"run1", "run2"}, files("libraries"))
}

func TestWrongDataInOneRepeatSpoilsThePool(t *testing.T) {
	t.Chdir(t.TempDir())
	bad := run(2, 2, 4)
	bad.Cases[0].Wrong = new(int64(7))
	store(t, "runs/1.jsonl", run(2, 2, 4))
	store(t, "runs/2.jsonl", bad)
	s := dataset.Load([]string{"runs"})
	assert.Equal(t, 1, s.WrongCases())
	assert.True(t, math.IsNaN(s.Rows[0].Speedup))
	assert.Equal(t, []string{"WRONG DATA in 1 case, left out of every comparison: ring (p2p)."}, dataset.Caveats(s.Rows))
}

func TestBadInputsAreNamedAndTheRestRead(t *testing.T) {
	t.Chdir(t.TempDir())
	cut := run(2, 2, 4)
	cut.End, cut.Header.Points = nil, 5
	store(t, "cut.jsonl", cut)
	write(t, "empty.csv", "\n")
	write(t, "prose.txt", "no results here\n")
	write(t, "broken.jsonl", `{"record":"header","version":1}`+"\n{]\n")
	write(t, "nothing/notes.txt", "")
	s := dataset.Load([]string{"empty.csv", "prose.txt", "broken.jsonl", "nothing", "cut.jsonl", "absent"})
	require.Len(t, s.Warnings, 6)
	for i, want := range []string{
		"empty.csv: the file is empty", "prose.txt: neither", "broken.jsonl: line 2: ", "nothing: the folder has no",
		"cut.jsonl: incomplete: the run on 2 ranks stopped after 1 of 5", "absent: ",
	} {
		assert.Contains(t, warnings(s)[i], want)
	}
	assert.Equal(t, []string{"cut.jsonl"}, s.Files)
	assert.True(t, s.Rows[0].Incomplete)
}

func TestCSVGivesWhatTheStoredResultDoes(t *testing.T) {
	t.Chdir(t.TempDir())
	r := run(2, 2, 5)
	r.Header.Ranks, r.Header.Pretended, r.Header.Crowded = 4, 2, true
	for i := range r.Cases {
		r.Cases[i].Group, r.Cases[i].Groups, r.Cases[i].Label, r.Cases[i].Settings = result.Intra, 2, `=1+1, "quoted"`, "A=1"
		r.Cases[i].Barrier = 0.125
	}
	store(t, "run.jsonl", r)
	var out bytes.Buffer
	printer, err := table.New("csv", &out, "")
	require.NoError(t, err)
	require.NoError(t, r.Replay(printer))
	write(t, "run.csv", out.String())

	describe := func(r dataset.Row, _ int) string {
		return fmt.Sprint(r.Series, r.Layer, r.Scale(), r.Bytes, r.Time, r.BusBW, r.Speedup, r.Count, r.Crowded, r.Pretended, *r.Wrong, r.Timing, r.Barrier)
	}
	stored := dataset.Load([]string{"run.jsonl"})
	require.Len(t, stored.Rows, 2)
	assert.Equal(t, lo.Map(stored.Rows, describe), lo.Map(dataset.Load([]string{"run.csv"}).Rows, describe))
	assert.Equal(t, []string{"run.jsonl"}, dataset.Load([]string{"."}).Files, "CSV beside its stored result is the same run")
}

func TestPipeline(t *testing.T) {
	t.Chdir(t.TempDir())
	setup := outcome.Setup{Stages: 2, Device: "cpu", Model: outcome.Model{Sequence: 10}}
	step := func(batch, microbatch int, ms float64, wrong int64) outcome.Case {
		return outcome.Case{Backend: "put", Transport: "shm", Batch: batch, Microbatch: microbatch, Setup: setup, Samples: []float64{ms}, Wrong: &wrong}
	}
	var out bytes.Buffer
	require.NoError(t, outcome.Event{
		Header: &outcome.Header{Setup: setup}, End: &result.End{Cases: 5},
		Point: []outcome.Case{step(2, 1, 10, 0), step(2, 2, 12, 0), step(4, 1, 16, 0), step(4, 2, 1, 3), step(8, 1, 32, 0)},
	}.Store(&out))
	write(t, "steps.jsonl", out.String())
	write(t, "steps.csv", "backend,batch,microbatch,tokens_per_s,iteration_ms,wrong\n"+
		"put,2,1,2000,10,0\nput,2,2,1666.7,12,0\nput,4,1,2500,16,0\nput,4,2,40000,1,3\nput,8,1,2500,32,0\n")
	for _, input := range []string{"steps.jsonl", "steps.csv"} {
		s := dataset.Load([]string{input})
		assert.Empty(t, s.Warnings)
		assert.Equal(t, [][2]float64{{10, 2000}, {16, 2500}},
			lo.Map(dataset.Frontier(s.Steps), func(s dataset.Step, _ int) [2]float64 { return [2]float64{s.IterationMS, s.TokensPerS} }))
	}
}

func TestNominalSizes(t *testing.T) {
	for _, c := range []struct {
		name, rows string
		want       []int64
		perBlock   bool
	}{
		{"rounded to blocks", "2,1024,512\n3,1020,340\n", []int64{1024, 1024}, false},
		{"given as counts", "2,800,400\n3,1200,400\n", []int64{400, 400}, true},
		{"too close to round", "3,1008,336\n3,1020,340\n", []int64{1008, 1024}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := loadText(t, "collective,algorithm,dtype,time_us,ranks,bytes,block_bytes\n"+prefixed("alltoall,bruck,float32,1,", c.rows))
			size, perBlock := dataset.NominalSizes(s.Rows)
			assert.Equal(t, c.want, lo.Map(s.Rows, func(r dataset.Row, _ int) int64 { return size(r) }))
			assert.Equal(t, c.perBlock, perBlock)
		})
	}
}
