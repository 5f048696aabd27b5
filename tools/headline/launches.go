package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/mattn/go-shellwords"
)

// A run is one launch, as mpibench prints it with --format json.
type run struct {
	Ranks   int
	Crowded bool
	MPI     struct{ Version, Path string }
	Machine struct {
		CPU  string
		CPUs int
	}
	Complete bool
	Rows     []row
}

// A row is one contender at one size. What is not known is 0.
type row struct {
	Collective, Algorithm, Transport string
	Bytes                            int64
	Time                             float64 `json:"time_us"`
	Speedup                          float64
	// Busy is true if other work on the machine disturbed the row.
	Busy bool

	// round counts the launches before this row's.
	round int
	// cpu is the microseconds that a rank ran while it waited for a straggler.
	cpu float64
}

func (r row) sameCase(other row) bool {
	return r.Collective == other.Collective && r.Bytes == other.Bytes
}

// quiet counts and leaves out the rows that are busy, and those whose speed-up is over a busy row.
func (b *bench) quiet(rows []row) []row {
	kept := slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
		return r.Busy || slices.ContainsFunc(rows, func(o row) bool { return o.Busy && o.Transport == vendor && o.sameCase(r) })
	})
	b.busy += len(rows) - len(kept)
	return kept
}

// The names in a row that stand for Tutti's own choice of algorithm, and for the vendor's transport.
const auto, vendor = "auto", "vendor"

// longestCommand ends a launch that hangs.
const longestCommand = 10 * time.Minute

// execute runs a command and returns its standard output.
func execute(ctx context.Context, env, words []string) ([]byte, error) {
	fmt.Fprintln(os.Stderr, strings.Join(slices.Concat(env, words), " "))
	ctx, cancel := context.WithTimeout(ctx, longestCommand)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
	// Only a launcher that is asked to stop takes its ranks with it.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 10*time.Second
	output, err := cmd.Output()
	if err != nil {
		os.Stderr.Write(stderr.Bytes())
		return nil, fmt.Errorf("`%s`: %w", strings.Join(words, " "), err)
	}
	return output, nil
}

// launcherWords splits the command of a launcher, which must be installed.
func launcherWords(command string) ([]string, error) {
	words, err := shellwords.Parse(command)
	if err != nil || len(words) == 0 {
		return nil, fmt.Errorf("%q is no command", command)
	}
	if _, err := exec.LookPath(words[0]); err != nil {
		return nil, fmt.Errorf("%s is %w", command, errAbsent)
	}
	return words, nil
}

// command returns the command line that runs mpibench with args on the trial's ranks.
func (b *bench) command(t trial, args ...string) ([]string, error) {
	program, err := exec.LookPath(b.mpibench)
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return nil, fmt.Errorf("--mpibench: %w", err)
	}
	if t.hosts == nil {
		_, err := launcherWords(t.launcher)
		return slices.Concat([]string{program}, args, []string{"--launcher", t.launcher, "--np", strconv.Itoa(t.ranks)}), err
	}
	if _, err := exec.LookPath(b.twoHosts); err != nil || os.Geteuid() != 0 {
		return nil, fmt.Errorf("%s, which needs root, is %w", b.twoHosts, errAbsent)
	}
	return slices.Concat([]string{b.twoHosts, strconv.Itoa(t.ranks / 2)}, t.hosts, []string{program}, args), nil
}

// measure runs a command that ends in mpibench and its flags.
func measure(ctx context.Context, env []string, words ...string) (run, error) {
	output, err := execute(ctx, env, append(words, "--format", "json"))
	if err != nil {
		return run{}, err
	}
	var printed struct{ Runs []run }
	if err := json.Unmarshal(output, &printed); err != nil {
		return run{}, fmt.Errorf("the output of `%s`: %w", strings.Join(words, " "), err)
	}
	if len(printed.Runs) != 1 || !printed.Runs[0].Complete {
		return run{}, fmt.Errorf("`%s` did not finish", strings.Join(words, " "))
	}
	return printed.Runs[0], nil
}

// once launches a trial, with more flags for mpibench.
func (b *bench) once(ctx context.Context, t trial, more ...string) (run, error) {
	words, err := b.command(t, slices.Concat([]string{"-e", fmt.Sprint(b.largest)}, strings.Fields(t.args), more)...)
	if err != nil {
		return run{}, err
	}
	return measure(ctx, t.env, words...)
}

// repeat launches mpibench as often as the case asks for, and keeps the quiet rows.
func (b *bench) repeat(launch func() (run, error)) ([]run, error) {
	runs := make([]run, b.launches)
	for i := range runs {
		var err error
		if runs[i], err = launch(); err != nil {
			return nil, err
		}
		runs[i].Rows = b.quiet(runs[i].Rows)
		for j := range runs[i].Rows {
			runs[i].Rows[j].round = i
		}
	}
	return runs, nil
}

// describe names the case of a table's row.
func (r run) describe(label string) string {
	text := fmt.Sprintf("%s, %d ranks", r.MPI.Version, r.Ranks)
	if r.Crowded {
		text += fmt.Sprintf(" on %d CPUs", r.Machine.CPUs)
	}
	return strings.TrimSuffix(text+", "+label, ", ")
}
