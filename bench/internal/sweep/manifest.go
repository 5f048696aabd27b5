package sweep

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/internal/host/textfile"
)

// Version is the version of the manifest's format. Adding a field does not raise it.
const Version = 1

// ManifestName is the name of the manifest in a sweep's folder.
const ManifestName = "manifest.json"

const formatName = "mpibench sweep"

// Manifest says what a sweep set out to do, and how far it has come.
type Manifest struct {
	Format  string   `json:"format"`
	Version int      `json:"version"`
	Command []string `json:"command"` // the latest
	Plan    Plan     `json:"plan"`
	Jobs    []*Job   `json:"jobs"`
}

// State says where a job stands.
type State string

// The states. A job in one of the first three is finished. It has a stored result, unless it was skipped before its end.
const (
	Done        State = "done"
	Wrong       State = "wrong"   // it found wrong data
	Skipped     State = "skipped" // the library could serve no call with these settings
	Pending     State = "pending"
	Running     State = "running"
	Failed      State = "failed"
	TimedOut    State = "timed out"
	Interrupted State = "interrupted"
)

var states = []State{Done, Wrong, Skipped, Pending, Running, Failed, TimedOut, Interrupted}

// Finished reports whether the job needs no further attempt.
func (s State) Finished() bool { return s == Done || s == Wrong || s == Skipped }

// An Attempt is one start of a job.
type Attempt struct {
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	State   State     `json:"state"`
	Reason  string    `json:"reason,omitempty"`
	// Log holds what the launcher and the ranks printed. It is relative to the sweep's folder, with slashes.
	Log string `json:"log"`
}

// ParseManifest reads a manifest. Unknown fields are ignored.
func ParseManifest(content []byte) (*Manifest, error) {
	content, err := io.ReadAll(textfile.NewReader(bytes.NewReader(content)))
	if err != nil {
		return nil, err
	}
	m := new(Manifest)
	err = json.Unmarshal(content, m)
	line := func(offset int64) int { return 1 + bytes.Count(content[:offset], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: not JSON: %w", line(syntax.Offset), err)
	}
	if parse, ok := errors.AsType[*time.ParseError](err); ok {
		return nil, fmt.Errorf("%q is not a time like 2026-01-31T12:00:00Z", parse.Value)
	}
	mismatch, mismatched := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case m.Format == formatName && m.Version > Version:
		return nil, fmt.Errorf("format version %d needs a newer mpibench; this one reads version %d", m.Version, Version)
	case mismatched && mismatch.Field != "":
		return nil, fmt.Errorf("line %d: the field %q cannot be a %s", line(mismatch.Offset), mismatch.Field, mismatch.Value)
	case err != nil && !mismatched:
		return nil, err
	case m.Format != formatName || m.Version < 1 || len(m.Jobs) == 0:
		return nil, fmt.Errorf("not the manifest of a sweep, which has the format %q, a version and jobs", formatName)
	}
	seen := map[string]bool{}
	for i, j := range m.Jobs {
		if err := j.validate(); err != nil {
			return nil, fmt.Errorf("job %d: %w", i+1, err)
		}
		if seen[j.result()] {
			return nil, fmt.Errorf("job %d: an earlier job has the same folder and repeat", i+1)
		}
		seen[j.result()] = true
	}
	return m, nil
}

func (j *Job) validate() error {
	switch {
	case j == nil || j.Repeat < 1 || j.Ranks < 0:
		return errors.New("a job needs its ranks, and a repeat from 1")
	case !filepath.IsLocal(j.Folder) || strings.ContainsAny(j.Folder, `/\.`):
		return fmt.Errorf("%q is not the name of a folder in the sweep's", j.Folder)
	case !slices.Contains(states, j.State):
		return fmt.Errorf("the state %q is not one of %q", j.State, states)
	}
	return nil
}

// result returns the path of the job's stored result within the sweep's folder. Only a complete one has that name.
func (j *Job) result() string { return fmt.Sprintf("%s/repeat%d.jsonl", j.Folder, j.Repeat) }

// attemptFile returns the path of a file of the job's nth attempt.
func (j *Job) attemptFile(n int, extension string) string {
	return fmt.Sprintf("%s/repeat%d.attempt%d%s", j.Folder, j.Repeat, n, extension)
}

// latest returns the job's latest attempt, or an empty one.
func (j *Job) latest() *Attempt {
	if len(j.Attempts) == 0 {
		return new(Attempt)
	}
	return &j.Attempts[len(j.Attempts)-1]
}

func (j *Job) settle(state State, reason string) {
	attempt := j.latest()
	j.State, attempt.State, attempt.Reason = state, state, reason
}

// Tally counts the jobs in each state, like "7 done, 1 failed".
func (m *Manifest) Tally() string {
	counts := lo.CountValuesBy(m.Jobs, func(j *Job) State { return j.State })
	var parts []string
	for _, state := range states {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	return strings.Join(parts, ", ")
}

// Unfinished returns the jobs that need another attempt.
func (m *Manifest) Unfinished() []*Job { return order(m.Jobs, 1) }
