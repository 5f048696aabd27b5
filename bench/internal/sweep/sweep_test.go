package sweep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/bench/internal/launch"
	"github.com/tutti-hpc/tutti/bench/internal/launch/spawn"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"golang.org/x/text/encoding/unicode"
)

func planOf(repeat int, values ...string) Plan {
	p := Plan{Ranks: []int{2}, Repeat: repeat}
	for _, value := range values {
		p.Env = append(p.Env, launch.Setting{Name: "A", Value: value})
	}
	return p
}

func open(t *testing.T, dir string, p Plan, afresh bool) (*Folder, error) {
	t.Helper()
	jobs, err := p.Jobs(nil)
	require.NoError(t, err)
	return Open(dir, Manifest{Plan: p, Jobs: jobs}, afresh, func(string) {})
}

// act stands in for a launch. The value of the job's variable says how it goes, and its one sample is its repeat.
func act(_ context.Context, j *Job, log io.Writer, receive func(result.Event) error) error {
	how := j.Settings[0].Value
	series := result.Series{Collective: "barrier", Ranks: j.Ranks, Settings: j.Settings.String()}
	c := result.Case{Series: series, Algorithm: "auto", Samples: []float64{float64(j.Repeat)}}
	switch how {
	case "wrong":
		c.Wrong = new(int64(1))
	case "skip":
		c.Samples, c.Skipped = nil, "not here"
	}
	fmt.Fprintln(log, "output of", how)
	err := errors.Join(receive(result.Event{Header: &result.Header{Ranks: j.Ranks, Points: 1}}), receive(result.Event{Point: []result.Case{c}}))
	if how != "quit" {
		err = errors.Join(err, receive(result.Event{End: &result.End{Cases: 1}}))
	}
	if how == "crash" {
		return errors.New("exit status 3")
	}
	return err
}

// run runs the plan in dir, and returns the jobs that it launched.
func run(t *testing.T, dir string, p Plan, afresh bool) (f *Folder, launched []string) {
	t.Helper()
	f, err := open(t, dir, p, afresh)
	require.NoError(t, err)
	defer f.Close()
	require.NoError(t, f.Run(t.Context(), Runner{Launch: func(ctx context.Context, j *Job, log io.Writer, receive func(result.Event) error) error {
		launched = append(launched, fmt.Sprint(j.Settings[0].Value, j.Repeat))
		return act(ctx, j, log, receive)
	}}))
	return f, launched
}

func TestOnlyFinishedJobsLeaveAResult(t *testing.T) {
	dir, p := t.TempDir(), planOf(1, "crash", "quit", "fine", "wrong", "skip")
	f, _ := run(t, dir, p, false)
	assert.Equal(t, "1 done, 1 wrong, 1 skipped, 2 failed", f.Tally())
	stored, _ := filepath.Glob(filepath.Join(dir, "*", "*.jsonl"))
	assert.Len(t, stored, 3)
	assert.FileExists(t, filepath.Join(dir, "np2_A-crash", "repeat1.attempt1.partial"))
	assert.Equal(t, "output of crash", f.output(f.Jobs[0]))

	f, launched := run(t, dir, p, false)
	assert.Equal(t, []string{"crash1", "quit1"}, launched)
	assert.Len(t, f.Jobs[0].Attempts, 2)
}

func TestResultsOutrankTheManifest(t *testing.T) {
	dir, p := t.TempDir(), planOf(1, "a", "b", "c")
	f, _ := run(t, dir, p, false)
	f.Jobs[0].settle(Running, "")
	require.NoError(t, f.save())
	require.NoError(t, os.Remove(f.Path(f.Jobs[1].result())))
	for _, name := range []string{f.Jobs[0].result(), ManifestName} {
		content, err := os.ReadFile(f.Path(name))
		require.NoError(t, err)
		resaved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(content)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(f.Path(name), resaved, 0o666))
	}
	require.NoError(t, os.Truncate(f.Path(f.Jobs[2].result()), 400))

	f, launched := run(t, dir, p, false)
	assert.Equal(t, []string{"b1", "c1"}, launched)
	assert.Equal(t, "3 done", f.Tally())
	assert.FileExists(t, filepath.Join(dir, "np2_A-c", "repeat1.attempt1.damaged"))
}

func TestRepeatsAreShuffledRoundsAndCanBeAdded(t *testing.T) {
	dir, values := t.TempDir(), strings.Split("abcdefghijklmnop", "")
	run(t, dir, planOf(1, values...), false)
	f, launched := run(t, dir, planOf(3, values...), false)
	require.Len(t, launched, 2*len(values))
	assert.NotContains(t, strings.Join(launched[:len(values)], ""), "3")
	assert.False(t, slices.IsSorted(launched[:len(values)]))

	assert.Len(t, f.Runs(), 3*len(values))
	require.Len(t, f.Pooled(), len(values))
	assert.Equal(t, []float64{1, 2, 3}, f.Pooled()[0].Cases[0].Samples)
}

func TestAnInterruptedSweepStops(t *testing.T) {
	f, err := open(t, t.TempDir(), planOf(1, "a", "b"), false)
	require.NoError(t, err)
	defer f.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err = f.Run(ctx, Runner{Launch: func(context.Context, *Job, io.Writer, func(result.Event) error) error {
		cancel()
		return ctx.Err()
	}})
	require.ErrorIs(t, err, spawn.ErrInterrupted)
	assert.Equal(t, "1 pending, 1 interrupted", f.Tally())
}

func TestAFolderHoldsOneSweep(t *testing.T) {
	dir := t.TempDir()
	first, err := open(t, dir, planOf(2, "a"), false)
	require.NoError(t, err)
	_, err = open(t, dir, planOf(2, "a"), true)
	require.ErrorContains(t, err, "another sweep is running")
	require.NoError(t, first.Close())

	run(t, dir, planOf(2, "a"), false)
	_, err = open(t, dir, planOf(2, "b"), false)
	require.ErrorContains(t, err, "holds another sweep: --env is A=a there and A=b here")
	_, err = open(t, dir, planOf(1, "a"), false)
	require.ErrorContains(t, err, "--repeat is 2 there and 1 here")

	notes := filepath.Join(dir, "np2_A-a", "notes.txt")
	require.NoError(t, os.WriteFile(notes, nil, 0o666))
	run(t, dir, planOf(1, "b"), true)
	left, _ := filepath.Glob(filepath.Join(dir, "np2_A-a", "*"))
	assert.Equal(t, []string{notes}, left)
}

func TestFolderNamesAreSafeAndDistinct(t *testing.T) {
	long := strings.Repeat("x", 300)
	p := planOf(1, "", "unset", "../up", "a b", "a/b", "A B", long, long+"y")
	p.Ranks, p.Env = []int{2, 4}, append(p.Env, launch.Setting{Name: "B", Value: "1"}, launch.Setting{Name: "B", Value: "2"})
	jobs, err := p.Jobs(nil)
	require.NoError(t, err)
	names := map[string]bool{}
	for _, j := range jobs {
		assert.Regexp(t, `^np[\w-]{1,130}$`, j.Folder)
		names[strings.ToLower(j.Folder)] = true
	}
	assert.Len(t, names, 2*8*2)

	p.Repeat = MaxJobs / 31
	_, err = p.Jobs(nil)
	assert.ErrorContains(t, err, "more than 10000 jobs")
}

func TestManifestOfVersion1(t *testing.T) {
	content, err := os.ReadFile("../../../testdata/manifests/v1.json")
	require.NoError(t, err)
	sample := string(content)
	for _, text := range []string{sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n")} {
		m, err := ParseManifest([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, "2 done, 1 failed", m.Tally())
		assert.Equal(t, "2 ranks, TUTTI_TRANSPORT=tcp", m.Unfinished()[0].String())
	}
	for _, damage := range [][3]string{
		{`"version": 1`, `"version": 2`, "needs a newer mpibench"},
		{`"version": 1,`, `"version": 1`, "line 4: not JSON"},
		{`"version": 1`, `"version": "1"`, `line 3: the field "version" cannot be a string`},
		{`"mpibench sweep"`, `"other"`, "not the manifest of a sweep"},
		{`"folder": "`, `"folder": "../`, "job 1: .* is not the name of a folder"},
		{`"started": "`, `"started": "at `, "is not a time like"},
		{`"done"`, `"finished"`, `the state "finished"`},
		{`"jobs": [`, `"jobs": [null,`, "job 1: a job needs"},
	} {
		_, err := ParseManifest([]byte(strings.Replace(sample, damage[0], damage[1], 1)))
		require.Error(t, err, damage[1])
		assert.Regexp(t, damage[2], err.Error())
	}
}
