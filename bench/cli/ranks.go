package cli

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/tutti-hpc/tutti/bench/internal/launch/spawn"
	"github.com/tutti-hpc/tutti/bench/internal/output/outfile"
)

const maxRanks = 1 << 20

// rankFlags say where a job's ranks come from.
type rankFlags struct{ spawn.Where }

func (f *rankFlags) declare(flags *pflag.FlagSet) {
	flags.Var(many(&f.Ranks, "", between(1, maxRanks), nil), "np", "rank counts to launch, such as 2,4,8 (default: the cores, from 2 to 8)")
	flags.Var(one(&f.Engine, "NAME", "auto", named([]spawn.Engine{spawn.Auto, spawn.MPI, spawn.Local}, nil)),
		"engine", "what ranks are: mpi processes, local goroutines, or auto")
	flags.StringVar(&f.Launcher, "launcher", "", "`COMMAND` that starts ranks, run without a shell (default: mpirun)")
	f.declareRelay(flags)
}

func (f *rankFlags) declareRelay(flags *pflag.FlagSet) {
	flags.BoolVar(&f.Relay, "relay", false, "report to the mpibench that launched this rank")
	flags.Lookup("relay").Hidden = true
}

// where completes the flags with the arguments for launched ranks: all flags that were given, less those of the launching side.
// Each is one word, since a lone colon would mean something to mpirun.
func (f *rankFlags) where(p *program, cmd *cobra.Command) spawn.Where {
	w := f.Where
	w.Note, w.Stderr, w.Args = p.note, p.stderr, []string{"--relay"}
	if cmd.HasParent() {
		w.Args = []string{cmd.Name(), "--relay"}
	}
	own := []string{"np", "engine", "launcher", "out", "force", "format"}
	if !cmd.HasParent() {
		own = append(own, sweepOnly...)
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains(own, flag.Name) {
			w.Args = append(w.Args, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	return w
}

// outFlags name the file that a command stores its result in.
type outFlags struct {
	path  string
	force bool
	file  *outfile.File // nil until open, and without a path
}

func (f *outFlags) declare(flags *pflag.FlagSet, usage string) {
	flags.Var(one(&f.path, "PATH", "", parseOut), "out", usage)
	flags.BoolVar(&f.force, "force", false, "overwrite what --out names")
}

func parseOut(path string) (string, error) {
	if path == "-" {
		return "", errors.New("it takes the name of a file; results go to standard output without it")
	}
	return notEmpty(path)
}

// warnOfCSV tells whoever expects CSV from the name that a stored result is none.
func (f *outFlags) warnOfCSV(p *program) {
	if strings.EqualFold(filepath.Ext(f.path), ".csv") && spawn.Speaks() {
		p.note("--out stores JSON Lines, whatever the name; for CSV, redirect the output of --format csv")
	}
}

func (f *outFlags) open() (err error) {
	if f.path != "" {
		f.file, err = outfile.Reserve(f.path, f.force)
	}
	return err
}

func (f *outFlags) close() error {
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}
