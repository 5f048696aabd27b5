package outcome

import (
	"bytes"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/bench/internal/result"
)

func sample(t *testing.T) (string, File) {
	t.Helper()
	return stored(t, "v1.jsonl")
}

func stored(t *testing.T, name string) (string, File) {
	t.Helper()
	content, err := os.ReadFile("../../../../testdata/pipeline/" + name)
	require.NoError(t, err)
	f, err := Read(bytes.NewReader(content))
	require.NoError(t, err)
	return string(content), f
}

func TestVersion1IsWrittenAsItIsRead(t *testing.T) {
	for _, name := range []string{"v1.jsonl", "v1-gpu.jsonl"} {
		text, f := stored(t, name)
		require.Empty(t, f.Gaps)
		var again strings.Builder
		for _, run := range f.Runs {
			for _, e := range []Event{{Header: &run.Header}, {Point: run.Cases}, {End: run.End}} {
				require.NoError(t, e.Store(&again))
			}
		}
		require.Equal(t, text, again.String())
	}
}

func TestOtherSpellingsReadAlike(t *testing.T) {
	text, want := sample(t)
	for _, variant := range []string{
		strings.ReplaceAll(text, "\n", "\r\n\r\n"), strings.ReplaceAll(text, `"batch"`, `"new":[1],"batch"`),
		regexp.MustCompile(`T([\d:]+)Z`).ReplaceAllString(text, " $1+0000"),
	} {
		got, err := Read(strings.NewReader(variant))
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestAKilledRunKeepsItsFinishedCases(t *testing.T) {
	text, whole := sample(t)
	for cut := strings.Index(text, "\n"); cut < len(text)-1; cut += 997 {
		f, err := Read(strings.NewReader(text[:cut]))
		require.NoError(t, err)
		require.NotEmpty(t, f.Gaps)
		finished := max(strings.Count(text[:cut+1], "\n")-1, 0)
		require.Equal(t, whole.Runs[0].Cases[:finished], append([]Case{}, f.Runs[0].Cases...))
	}
}

func TestDamageIsNamed(t *testing.T) {
	text, _ := sample(t)
	for _, test := range []struct{ old, damaged, want string }{
		{`"version":1`, `"version":2`, "line 1: format version 2 needs a newer mpibench"},
		{`"started":"`, `"started":"on `, `line 1: the field "started" is "on `},
		{`"batch":2`, `"batch":"2"`, `line 2: the field "batch" takes int, not the string`},
		{`"microbatch":1`, `"microbatch":3`, "line 2: a microbatch of 3"},
		{`"backend":"put",`, ``, "line 3: a case needs its backend"},
		{`"samples_ms":[`, `"samples_ms":[0,`, "line 2: each of samples_ms"},
		{`"samples_ms"`, `"samples"`, "line 2: a case has either samples or"},
		{`"wrong":0}`, `"wrong":`, "line 2: the record is cut off, yet more follow"},
		{`"record":"case"`, `"record":"row"`, `line 2: the field "record" is "row"`},
		{`"record":"end","cases":`, `"record":"end","cases":1`, "the run ended with 140 cases, but the file has 40"},
	} {
		_, err := Read(strings.NewReader(strings.Replace(text, test.old, test.damaged, 1)))
		require.ErrorContains(t, err, test.want)
	}
}

func TestOtherFilesAreToldApart(t *testing.T) {
	for _, text := range []string{"backend,stages\n", `{"record":"header","version":1}`} {
		_, err := Read(strings.NewReader(text))
		require.ErrorIs(t, err, result.ErrOtherFormat)
	}
	text, _ := sample(t)
	_, err := result.Read(strings.NewReader(text))
	require.ErrorIs(t, err, result.ErrOtherFormat)
}

func TestSignsOfHTMLAreStoredAsEscapes(t *testing.T) {
	var line strings.Builder
	require.NoError(t, Event{Point: []Case{{Backend: "a<b"}}}.Store(&line))
	require.Contains(t, line.String(), `{"record":"case","backend":"a\u003cb",`)
}

func TestFigures(t *testing.T) {
	c := Case{Batch: 4, Setup: Setup{Model: Model{Sequence: 100}}, Samples: []float64{9, 1, 2, 3, 4, 5, 50}}
	r := c.Row()
	require.Equal(t, []float64{100000, 4, 1, 50}, []float64{r.TokensPerS, r.IterationMS, r.LowMS, r.HighMS})
	require.True(t, r.Valid())
	require.InDelta(t, 2.5, r.SpeedupOver(Row{IterationMS: 10}), 0)

	c.Samples, c.Wrong = c.Samples[:5], new(int64(1))
	require.True(t, math.IsNaN(c.Row().LowMS), "five samples give no interval")
	require.False(t, c.Row().Valid())
	require.True(t, math.IsNaN(r.SpeedupOver(c.Row())), "wrong data is no baseline")
	require.False(t, Case{Skipped: "no"}.Row().Valid())
}
