package table_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
	"github.com/tutti-hpc/tutti/bench/internal/output/table"
	"golang.org/x/perf/benchfmt"
)

const samples = "../../ingest/dataset/testdata/logs"

func printed(t *testing.T, format string, set *dataset.Set) []byte {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, table.Import(&out, format, set, func(string) {}))
	return out.Bytes()
}

func reread(t *testing.T, o dataset.Options, content []byte) *dataset.Set {
	t.Helper()
	path := filepath.Join(t.TempDir(), "again")
	require.NoError(t, os.WriteFile(path, content, 0o666))
	return o.Import([]string{path})
}

// withoutSource returns the cells of CSV but for the column that changes when it is read again.
func withoutSource(t *testing.T, content []byte) (rows []map[string]string) {
	t.Helper()
	lines, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
	require.NoError(t, err)
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, name := range lines[0] {
			row[name] = line[i]
		}
		delete(row, "source")
		rows = append(rows, row)
	}
	return rows
}

func TestCSVIsReadBackUnchanged(t *testing.T) {
	first := printed(t, "csv", dataset.Options{}.Import([]string{samples}))
	again := reread(t, dataset.Options{}, first)
	assert.Empty(t, again.Warnings)
	assert.Equal(t, withoutSource(t, first), withoutSource(t, printed(t, "csv", again)))
}

func TestCSVLeavesEmptyWhatIsNotKnown(t *testing.T) {
	content := printed(t, "csv", dataset.Options{}.Import([]string{samples + "/osu5.log"}))
	cells := func(row map[string]string) string {
		return fmt.Sprintf("%q", lo.Map([]string{"ranks", "bytes", "block_bytes", "time_us", "busbw_gbs", "wrong", "samples"}, func(name string, _ int) string { return row[name] }))
	}
	rows := withoutSource(t, content)
	assert.Equal(t, `["" "" "1000" "20" "" "" ""]`, cells(rows[0]))
	assert.Equal(t, `["2" "1000" "1000" "" "0.25" "" ""]`, cells(rows[3]))
	rows = withoutSource(t, printed(t, "csv", reread(t, dataset.Options{Ranks: 5}, content)))
	assert.Equal(t, `["5" "5000" "1000" "20" "0.2" "" ""]`, cells(rows[0]))
}

func TestNCCLIsReadBack(t *testing.T) {
	rows := func(s *dataset.Set) []string {
		return lo.Map(s.Raw, func(r dataset.Row, _ int) string {
			return fmt.Sprintf("%v %s %d/%d %.2f wrong %t, checked %t, guessed %t, cut off %t",
				r.Series, r.Algorithm, r.Bytes, r.BlockBytes, r.Time, r.IsWrong(), r.Wrong != nil, r.Guessed, r.Incomplete)
		})
	}
	set := dataset.Options{Ranks: 4}.Import([]string{samples})
	assert.Equal(t, rows(set), rows(reread(t, dataset.Options{}, printed(t, "nccl", set))))
	assert.ErrorContains(t, table.Import(new(bytes.Buffer), "nccl", dataset.Load([]string{samples + "/osu5.log"}), nil), "--ranks")
}

func TestNCCLKeepsAFailedVerdict(t *testing.T) {
	content, err := os.ReadFile(samples + "/nccl-split.log")
	require.NoError(t, err)
	failed := reread(t, dataset.Options{}, bytes.Replace(content, []byte("0 OK"), []byte("2 FAILED"), 1))
	assert.Contains(t, string(printed(t, "nccl", failed)), "Out of bounds values : 2 FAILED")
}

func TestBenchfmt(t *testing.T) {
	set := dataset.Options{Label: "a\nb"}.Import([]string{samples + "/nccl-flags.log", samples + "/long.csv"})
	var got []string
	for in := benchfmt.NewReader(bytes.NewReader(printed(t, "benchfmt", set)), ""); in.Scan(); {
		r, ok := in.Result().(*benchfmt.Result)
		require.True(t, ok, "%v", in.Result())
		seconds, _ := r.Value("sec/op")
		got = append(got, fmt.Sprintf("%s %d %.6g %s", r.Name, r.Iters, seconds, r.GetConfig("label")))
	}
	assert.Len(t, got, 5, "the row with wrong data is left out")
	assert.Equal(t, "Broadcast/algo=nccl/ranks=4/device=cuda/dtype=bfloat16/root=1/placement=out/bytes=1048576 20 0.00010486 a b", got[0])
	assert.Equal(t, "Pipeline/backend=nccl/device=cuda/batch=4/microbatch=2 1 0.200125 a b", got[4])
}

func TestJSONKeepsNoSecret(t *testing.T) {
	content := printed(t, "json", dataset.Options{}.Import([]string{samples + "/nccl.json", samples + "/nccl-current.log"}))
	var document struct {
		Tables []struct{ Env map[string]string }
		Rows   []struct {
			Time  float64 `json:"time_us"`
			Wrong *int
		}
	}
	require.NoError(t, json.Unmarshal(content, &document))
	assert.Equal(t, map[string]string{"NCCL_PROTO": "Simple"}, document.Tables[0].Env)
	assert.InDelta(t, 200, document.Rows[1].Time, 0)
	assert.Nil(t, document.Rows[1].Wrong)
	assert.NotContains(t, string(content), "hunter2")
}
