package cli_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tutti-hpc/tutti/bench/cli"
	"github.com/tutti-hpc/tutti/bench/internal/launch"
	"github.com/tutti-hpc/tutti/bench/internal/measure/busy"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"mpibench": func() {
		// Scripts run side by side, so they disturb each other.
		if os.Getenv(busy.Variable) == "" {
			os.Setenv(busy.Variable, "ignore")
		}
		cli.Main(guests()...)
	}})
}

func TestInProcess(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/local", Cmds: commands(), Condition: func(name string) (bool, error) {
		if name != "cgo" {
			return false, errors.New("unknown condition " + name)
		}
		return mpi.Supported, nil
	}})
}

func TestUnderMPI(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		dir, name := filepath.Split(l.Launcher)
		compiler := dir + strings.Replace(name, "mpirun", "mpicc", 1)
		if _, err := exec.LookPath(compiler); err != nil {
			mpitest.Skip(t, compiler+" is not installed")
		}
		cmds := commands()
		// mpirun STATUS RANKS PROGRAM... runs a program under the launcher, and expects that exit status.
		cmds["mpirun"] = func(ts *testscript.TestScript, _ bool, args []string) {
			ranks, err := strconv.Atoi(args[1])
			ts.Check(err)
			status(ts, false, slices.Concat(args[:1], l.Command(ranks), args[2:]))
		}
		openMPI := func(name string) (bool, error) { return name == "openmpi" && l.Family == mpi.OpenMPI, nil }
		testscript.Run(t, testscript.Params{Dir: "testdata/mpi", Cmds: cmds, Condition: openMPI, Setup: func(env *testscript.Env) error {
			preload := []string{"-genv", "LD_PRELOAD", env.WorkDir + "/faulty.so"}
			if l.Family == mpi.OpenMPI {
				preload = []string{"-x", "LD_PRELOAD=" + preload[2]}
			}
			env.Setenv("LAUNCHER", launch.Quote([]string{l.Launcher}))
			env.Setenv("PRELOAD", launch.Quote(preload))
			env.Setenv("MPICC", compiler)
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("MPIEXEC_TIMEOUT", "120")
			return nil
		}})
	})
}

func commands() map[string]func(*testscript.TestScript, bool, []string) {
	return map[string]func(*testscript.TestScript, bool, []string){
		"status": status, "refused": refused, "column": column, "hide-mpi": hideMPI, "await": await, "gone": gone,
		"results": results,
	}
}

// status STATUS PROGRAM... runs a program, and expects that exit status.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("the exit status is %d, not %s", got, args[0])
	}
}

// refused PATTERN ARGS... expects mpibench to exit with 2, after one message and no result.
func refused(ts *testscript.TestScript, _ bool, args []string) {
	status(ts, false, append([]string{"2", "mpibench"}, args[1:]...))
	if !regexp.MustCompile(`\Ampibench: .*`+args[0]+`.*\n\z`).MatchString(ts.ReadFile("stderr")) || ts.ReadFile("stdout") != "" {
		ts.Fatalf("the output is not one message that matches %q", args[0])
	}
}

// column NAME VALUE... expects a column of the CSV on standard output to hold those values and no others.
func column(ts *testscript.TestScript, _ bool, args []string) {
	rows, err := csv.NewReader(strings.NewReader(ts.ReadFile("stdout"))).ReadAll()
	ts.Check(err)
	index, values := slices.Index(rows[0], args[0]), map[string]bool{}
	for _, row := range rows[1:] {
		values[row[index]] = true
	}
	if got := slices.Sorted(maps.Keys(values)); !slices.Equal(got, slices.Sorted(slices.Values(args[1:]))) {
		ts.Fatalf("the column holds %q", got)
	}
}

// results DIR COUNT expects so many stored results in a sweep's folder.
func results(ts *testscript.TestScript, _ bool, args []string) {
	found, err := fs.Glob(os.DirFS(ts.MkAbs(args[0])), "*/*.jsonl")
	ts.Check(err)
	if strconv.Itoa(len(found)) != args[1] {
		ts.Fatalf("the results are %q", found)
	}
}

// hideMPI leaves only mpibench on the PATH.
func hideMPI(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Setenv("PATH", filepath.SplitList(ts.Getenv("PATH"))[0])
}

func eventually(ts *testscript.TestScript, done func() bool) {
	for start := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > 2*time.Minute {
			ts.Fatalf("it never happened")
		}
	}
}

// await FILE TEXT waits until the file holds the text.
func await(ts *testscript.TestScript, _ bool, args []string) {
	eventually(ts, func() bool {
		content, _ := os.ReadFile(ts.MkAbs(args[0]))
		return bytes.Contains(content, []byte(args[1]))
	})
}

// gone ARGUMENT waits until no process has that argument.
func gone(ts *testscript.TestScript, _ bool, args []string) {
	eventually(ts, func() bool {
		paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		return !slices.ContainsFunc(paths, func(path string) bool {
			words, _ := os.ReadFile(path)
			return bytes.Contains(words, []byte(args[0]+"\x00"))
		})
	})
}
