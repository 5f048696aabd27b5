package compare

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/logs"
	"github.com/tutti-hpc/tutti/bench/internal/result"
)

const sizes = 20

var series = result.Series{Collective: "alltoall", Ranks: 10, Nodes: 1, Group: result.Global, Device: "cpu", Dtype: "float32", Root: result.NoRoot}

// A factor says by how much a contender is slower at the size with the given index.
type factor func(algorithm string, size int) float64

func always(f float64) factor { return func(string, int) float64 { return f } }

func only(algorithm string, f float64, at ...int) factor {
	return func(name string, size int) float64 {
		if name == algorithm && (at == nil || slices.Contains(at, size)) {
			return f
		}
		return 1
	}
}

// launch makes up a run of ours, whose samples scatter by 2%.
func launch(random *rand.Rand, f factor, algorithms ...string) (rows []dataset.Row) {
	run := new(dataset.Launch)
	for size := range sizes {
		for _, algorithm := range algorithms {
			c := result.Case{Series: series, Algorithm: algorithm, Transport: "shm", Bytes: 40 << size}
			if algorithm == result.MPI {
				c.Transport = result.Vendor
			}
			for range 25 {
				c.Samples = append(c.Samples, float64(size+1)*f(algorithm, size)*math.Exp(0.02*random.NormFloat64()))
			}
			rows = append(rows, dataset.Row{Row: result.Rows([]result.Case{c})[0], Launch: run})
		}
	}
	return rows
}

// log makes up a table of nccl-tests, which has one number a size.
func log(f factor) (rows []dataset.Row) {
	for size := range sizes {
		row := dataset.Row{Row: result.Rows([]result.Case{{Series: series, Algorithm: result.NCCL, Transport: result.Vendor, Bytes: 160 << size}})[0]}
		row.Time, row.Tool = float64(size+1)*f(result.NCCL, size), logs.NCCLTests
		rows = append(rows, row)
	}
	return rows
}

func compareRows(base, fresh []dataset.Row, threshold float64) Report {
	return Compare(Side{&dataset.Set{Raw: base}, "base"}, Side{&dataset.Set{Raw: fresh}, "new"}, threshold)
}

func TestOneLaunchASideIsMeasuredByTheVendor(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	run := func(f factor) []dataset.Row { return launch(random, f, "ring", "auto", "mpi") }
	base := run(always(1))

	drifted := compareRows(base, run(always(1.6)), 0.05)
	require.Empty(t, drifted.Failure())
	require.Equal(t, sizes, drifted.Count(Yardstick))
	require.Contains(t, strings.Join(drifted.Notes, " "), "The vendor's own times moved by +")

	slower := compareRows(base, run(only("ring", 1.25)), 0.05)
	require.Equal(t, "a regression in 20 cases", slower.Failure())
	c := slower.Curves[0].Cases[3]
	require.Less(t, c.Low, 0.25)
	require.Greater(t, c.High, 0.25)
	require.Less(t, c.High-c.Low, 0.1)

	require.Empty(t, compareRows(base, run(only("ring", 1.25)), 0.35).Failure())
	require.Equal(t, sizes, compareRows(base, run(only("auto", 0.7)), 0.05).Count(Faster))
	require.Equal(t, 1, compareRows(base, run(only("auto", 2, 7)), 0.05).Count(Slower))
}

func TestRepeatsJudgeTheVendorToo(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	side := func(f float64) (rows []dataset.Row) {
		for range 5 {
			rows = append(rows, launch(random, always(f*math.Exp(0.02*random.NormFloat64())), "auto", "mpi")...)
		}
		return rows
	}
	base := side(1)
	require.Empty(t, compareRows(base, side(1), 0.05).Failure())
	report := compareRows(base, side(1.25), 0.05)
	require.Equal(t, 2*sizes, report.Count(Slower))
	require.Equal(t, Launches, report.Curves[1].Basis)
	require.Equal(t, [2]int{5, 5}, report.Curves[1].Launches)
}

func TestOneNumberASide(t *testing.T) {
	for name, test := range map[string]struct {
		factor
		slower int
	}{
		"one size moves a little":  {only("nccl", 1.12, 4), 0},
		"sizes far apart do":       {only("nccl", 1.12, 2, 9, 15), 0},
		"one size moves a lot":     {only("nccl", 1.5, 4), 1},
		"neighbouring sizes agree": {only("nccl", 1.12, 4, 5, 6), 3},
		"all sizes agree":          {always(1.08), sizes},
		"below the threshold":      {always(1.04), 0},
	} {
		report := compareRows(log(always(1)), log(test.factor), 0.05)
		require.Equal(t, test.slower, report.Count(Slower), name)
		require.Contains(t, report.Notes[0], "the noise is unknown")
		require.True(t, math.IsNaN(report.Curves[0].Cases[0].Low))
	}
}

// Of identical runs, one size in 25 moves by 7%.
func TestErrorRatesWithOneNumberASide(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	noisy := func(f float64) factor {
		return func(string, int) float64 {
			return f * math.Exp(0.013*random.NormFloat64()/math.Sqrt((random.ExpFloat64()+random.ExpFloat64())/2))
		}
	}
	var moved, alarms, caught int
	const trials = 400
	for range trials {
		same := compareRows(log(noisy(1)), log(noisy(1)), 0.05)
		moved += lo.CountBy(same.Curves[0].Cases, func(c Case) bool { return math.Abs(c.Change) > 0.06 })
		alarms += min(same.Count(Slower), 1)
		caught += min(compareRows(log(noisy(1)), log(noisy(1.25)), 0.05).Count(Slower), 1)
	}
	require.Greater(t, moved, trials*sizes/40, "the test's noise is too gentle")
	require.LessOrEqual(t, alarms, trials/20)
	require.GreaterOrEqual(t, caught, trials*9/10)
}

func TestWrongAndMissingCasesFail(t *testing.T) {
	fresh := log(always(0.5))[:sizes-2]
	fresh[0].Wrong = new(int64(3))
	report := compareRows(log(always(1)), fresh, 0.05)
	require.Equal(t, "wrong data in 1 case; the new results lack 2 cases of the base", report.Failure())
	require.Empty(t, compareRows(log(always(1))[:sizes-2], log(always(1)), 0.05).Failure(), "more cases are no fault")
}

func TestAnInvalidRunFailsThoughItsRowsPass(t *testing.T) {
	rows := log(always(1))
	for want, table := range map[string]*logs.Table{
		"a.log reports wrong data at line 9":          {Path: "a.log", Jobs: 1, Footer: &logs.Footer{Line: 9, Failed: true}},
		"a.log holds 8 separate jobs in place of one": {Path: "a.log", Jobs: 8},
	} {
		report := Compare(Side{Set: &dataset.Set{Raw: rows}}, Side{Set: &dataset.Set{Raw: rows, Tables: []*logs.Table{table}}}, 0.05)
		require.Equal(t, want, report.Failure())
	}
}

func TestSizesMatchAcrossRounding(t *testing.T) {
	older, newer := log(always(1))[:4], log(always(1))[1:4]
	for i, size := range []int64{120, 240, 1000, 33554440} {
		older[i].Bytes = size
	}
	for i, size := range []int64{160, 960, 33554400} {
		newer[i].Bytes = size
	}
	require.Equal(t, 3, compareRows(older, newer, 0.05).Count(Same))
	require.Empty(t, compareRows(older, newer, 0.05).Failure())
	newer[1].Bytes = 800
	require.Equal(t, 1, compareRows(older, newer, 0.05).Count(Missing))
}

func TestWhatDiffersIsComparedWithAWarning(t *testing.T) {
	base, fresh := log(always(1)), log(always(1))
	for i := range fresh {
		base[i].Timing, base[i].Label = result.Loop, "monday"
		fresh[i].Timing, fresh[i].Label, fresh[i].Ranks = result.Call, "tuesday", 5
	}
	report := compareRows(base, fresh, 0.05)
	require.Equal(t, sizes, report.Count(Same))
	require.Equal(t, []string{
		"the timing method differs: loop in the base, but call in the new results",
		"the number of ranks differs: 10 in the base, but 5 in the new results",
	}, report.Warnings)
}

func TestLogsInAFolderAreRepeatsOnlyIfTheirNamesAreAlike(t *testing.T) {
	folder := func(root string, tree float64) (rows []dataset.Row) {
		for path, f := range map[string]float64{"ring/job1.log": 1, "ring/job2.log.gz": 1.01, "tree/a.log": 3 * tree, "tree/b.log": 3.01 * tree} {
			for _, row := range log(always(f)) {
				row.Source = root + "/" + path
				rows = append(rows, row)
			}
		}
		return rows
	}
	report := compareRows(folder("base", 1), folder("new", 2), 0.05)
	require.Len(t, report.Curves, 2)
	for _, c := range report.Curves {
		require.Equal(t, [2]int{2, 2}, c.Launches)
		require.Equal(t, c.Place == "tree/*", c.Cases[0].Verdict == Slower)
	}
}

func TestLabelsStayTextInCSV(t *testing.T) {
	rows := log(always(1))[:1]
	rows[0].Label = "=1+1"
	var out bytes.Buffer
	require.NoError(t, compareRows(rows, rows, 0.05).WriteCSV(&out))
	require.Contains(t, out.String(), ",'=1+1,160,,,1,1,0,,,same,unknown,1,1,false\n")
}
