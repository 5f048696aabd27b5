// Headline measures the figures that Tutti's speed is judged by, and prints
// them as Markdown beside their targets and the machine's limits.
//
// It drives a built mpibench and reads the JSON that it prints. Each figure is mpibench's
// speed-up, as a geometric mean over sizes, and the median of that over several launches.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
)

// A bench holds the flags, and what all sections need.
type bench struct {
	mpibench, openMPI, mpich, twoHosts string
	others                             []string
	launches                           int
	largest, tuneBudget                string

	scratch string
	out     io.Writer
	failed  bool
}

// A section prints one table.
type section struct {
	name, title string
	print       func(*bench, context.Context)
}

var sections = []section{
	{"limits", "The machine's limits", (*bench).limits},
	{"auto", "`auto` on two ranks", comparing((*bench).twoRanks)},
	{"call", "Timed call by call", comparing((*bench).callByCall)},
	{"crowded", "Eight ranks", comparing((*bench).eightRanks)},
	{"p2p", "MPI point-to-point alone", comparing((*bench).pointToPoint)},
	{"named", "Named algorithms on MPI point-to-point", comparing((*bench).named)},
	{"collectives", "The other collectives", comparing((*bench).otherCollectives)},
	{"shared", "Buffers from `Alloc`", comparing((*bench).sharedBuffers)},
	{"libraries", "Other MPI libraries", comparing((*bench).otherLibraries)},
	{"hosts", "Two hosts", comparing((*bench).acrossHosts)},
	{"tuned", "`auto` after `tune`, against our best contender at each size", (*bench).tuned},
	{"vendor", "The vendor's time in mpibench and in a plain C loop", (*bench).vendorLoop},
	{"compare", "How often `compare` is right", (*bench).verdicts},
}

func main() {
	if err := headline(); err != nil {
		fmt.Fprintln(os.Stderr, "headline:", err)
		os.Exit(2)
	}
}

func headline() error {
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	b := &bench{out: os.Stdout}
	pflag.StringVar(&b.mpibench, "mpibench", "mpibench", "the built benchmark")
	chosen := pflag.StringSlice("cases", names, "the tables to measure")
	pflag.IntVar(&b.launches, "launches", 5, "launches of each case")
	pflag.StringVar(&b.openMPI, "openmpi", "mpirun.openmpi", "Open MPI's launcher")
	pflag.StringVar(&b.mpich, "mpich", "mpirun.mpich", "MPICH's launcher")
	pflag.StringArrayVar(&b.others, "launcher", nil, "the launcher of another MPI to compare with; may be repeated")
	pflag.StringVar(&b.twoHosts, "two-hosts", "scripts/two-hosts.sh", "the script that runs a job on two test hosts")
	pflag.StringVar(&b.largest, "maxbytes", "16M", "the largest size")
	pflag.StringVar(&b.tuneBudget, "tune-budget", "30s", "the time that tune gets for each rank count")
	pflag.Parse()
	for _, name := range append(*chosen, pflag.Args()...) {
		if !slices.Contains(names, name) || pflag.NArg() > 0 {
			return fmt.Errorf("unexpected %q; --cases takes %s", name, strings.Join(names, ","))
		}
	}
	if b.launches < 1 {
		return errors.New("--launches must be at least 1")
	}
	var err error
	if b.scratch, err = os.MkdirTemp("", "headline"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	probe, err := measure(ctx, nil, b.mpibench, "--engine", "local", "--np", "1", "--collective", "barrier", "--samples", "1")
	if err != nil {
		return err
	}
	fmt.Fprintf(b.out, "%s, %d CPUs. Float32 sums. A speed-up is the vendor's time over ours: the geometric mean over\n"+
		"sizes that double up to %s, and the median of that over launches (%d). The lowest is that of the worst size.\n",
		probe.Machine.CPU, probe.Machine.CPUs, b.largest, b.launches)
	for _, s := range sections {
		if slices.Contains(*chosen, s.name) && ctx.Err() == nil {
			fmt.Fprintf(b.out, "\n### %s\n\n", s.title)
			s.print(b, ctx)
		}
	}
	if b.failed {
		return errors.New("some cases failed; see above")
	}
	return ctx.Err()
}

// errAbsent is the cause when a case needs something that this machine does not have.
var errAbsent = errors.New("not available")

// table prints rows under a heading, and then the cases that were not measured.
func (b *bench) table(heading []string, rows [][]string, problems []error) {
	if len(rows) > 0 {
		rule := slices.Repeat([]string{"---"}, len(heading))
		for _, row := range append([][]string{heading, rule}, rows...) {
			fmt.Fprintf(b.out, "| %s |\n", strings.Join(row, " | "))
		}
	}
	for _, problem := range problems {
		b.failed = b.failed || !errors.Is(problem, errAbsent)
		fmt.Fprintf(b.out, "\nNot measured: %v\n", problem)
	}
	if len(rows)+len(problems) == 0 {
		fmt.Fprintln(b.out, "No cases; --launcher adds an MPI.")
	}
}
