package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"
	"github.com/tutti-hpc/tutti/bench/internal/launch/spawn"
	"github.com/tutti-hpc/tutti/bench/internal/output/outfile"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/job"
	"github.com/tutti-hpc/tutti/internal/trace"
)

const traceVariable = "TUTTI_TRACE"

// traceFlag asks for a trace of some untimed calls of each case.
type traceFlag struct {
	path   string
	target string // path, or else the variable's
}

func (f *traceFlag) declare(flags *pflag.FlagSet) {
	flags.Var(one(&f.path, "FILE", "", notEmpty), "trace", "also trace three untimed calls of each case")
}

// apply makes the job trace, if that is asked for. several says that the command launches more than one.
func (f *traceFlag) apply(where *spawn.Where, out *outFlags, several bool) error {
	f.target = cmp.Or(f.path, os.Getenv(traceVariable))
	// A launcher may pass the variable to some ranks only, and the others then trace too. None may trace timed calls.
	where.Options = append(where.Options, collective.RunOption(job.Configure(func(cfg *job.Config) {
		cfg.Trace = job.Tracing{Path: f.target, Force: out.force, Paused: true}
	})))
	switch {
	case f.target == "":
		return nil
	case several:
		return errors.New("a trace is of one job; leave out --trace and " + traceVariable + ", or the sweep and all but one count of --np")
	case out.path != "" && absolute(f.target) == absolute(out.path):
		return fmt.Errorf("the trace and the result cannot both go to %s", f.target)
	}
	if where.Args = append(where.Args, "--trace="+f.target); out.force {
		where.Args = append(where.Args, "--force")
	}
	// The jobs that mpibench runs on the side would write the file too.
	return os.Unsetenv(traceVariable)
}

// vet refuses a file that the trace may not replace. As in any program, the variable may name an earlier trace.
func (f *traceFlag) vet(force bool) error {
	if f.target == "" {
		return nil
	}
	if err := outfile.Check(f.path, force); err != nil {
		return err
	}
	return trace.Writable(f.target, force)
}

func absolute(path string) string {
	whole, _ := filepath.Abs(path)
	return cmp.Or(whole, path)
}
