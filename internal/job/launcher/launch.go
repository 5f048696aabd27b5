// Package launcher finds out which launcher has started this process, and as which rank of how many.
package launcher

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Family names a binary interface that several MPI libraries share, and with it their launchers.
type Family string

// The families.
const (
	OpenMPI  Family = "Open MPI"
	MPICH    Family = "MPICH"
	Standard Family = "MPI standard ABI"
)

// The variables that say where the launcher's library is.
const (
	// LibraryVariable overrides the search for it.
	LibraryVariable = "TUTTI_MPI_LIB"
	// LibdirVariable is where Open MPI 5's mpirun says its libraries are. The daemon
	// that starts the ranks is PRRTE's, which may lie in another prefix.
	LibdirVariable = "OMPI_LIBDIR_LOC"
)

// Launch is what a launcher told this process through its environment.
type Launch struct {
	Launcher string // for messages
	Family   Family // empty if the launcher serves several
	Rank     int
	Size     int // 0 if the launcher does not say
	Local    int // the rank among those of its node; 0 if the launcher does not say

	PMI, PMIx bool     // the protocols through which the launcher lets a library join
	Daemon    string   // the launcher's program on this node, if it is part of an MPI installation
	Stale     []string // variables of an outer job, which would lead a library there

	hasLocal bool   // the launcher has given Local
	least    int    // the job has at least so many ranks
	foreign  string // if no MPI can join the job, the variable that gave its size
}

// ErrSeparate is the cause of an error when processes that were started as one job cannot become one.
var ErrSeparate = errors.New("launcher and library do not match")

// Launched reports whether this process is a rank of a job. Where launchers are nested, the innermost counts.
func Launched() (Launch, bool) {
	env := newEnvironment(os.Environ())
	if !slices.ContainsFunc(slices.Concat(mpiLaunchers, foreignLaunchers), func(l kind) bool { return env[l.rank] != "" }) {
		return Launch{}, false // without the cost of looking at other processes
	}
	return ownLineage(env).launch()
}

func (l lineage) launch() (Launch, bool) {
	own, found := l.innermost()
	shell := found && own.by.name == srun && !l.isSlurmTask(own.size)
	for _, by := range foreignLaunchers {
		c, ok := by.claim(l)
		if ok && c.size > 1 && c.rank < c.size && (!found || l.overrides(c, own, shell)) {
			return Launch{Launcher: by.name, Rank: c.rank, Size: c.size, Local: c.local, hasLocal: c.hasLocal, foreign: by.size}, true
		}
	}
	if !found || shell {
		return Launch{}, false
	}
	env := l[0].env
	launch := Launch{
		Launcher: own.by.name, Family: own.by.family, Rank: own.rank, Size: own.size, Local: own.local, hasLocal: own.hasLocal,
		least: max(own.rank+1, own.localSize), Daemon: l.daemon(own), Stale: staleSlurmVariables(env, own.by),
	}
	offers := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return env[name] != "" && !slices.Contains(launch.Stale, name) })
	}
	launch.PMI, launch.PMIx = offers("PMI_RANK", "PMI_ID", "PALS_RANKID", "ALPS_APP_PE"), offers("PMIX_RANK")
	return launch, true
}

// innermost returns the claim of the MPI launcher that is nearest to this process.
func (l lineage) innermost() (best claim, found bool) {
	for _, by := range mpiLaunchers {
		c, ok := by.claim(l)
		// Whatever else the very task of a step has, srun has copied from where it was called.
		if ok && (!found || c.age < best.age || c.age == best.age && by.name == srun && l.slurmTask() == c.age) {
			best, found = c, true
		}
	}
	return best, found
}

// overrides reports whether a foreign launcher started this process, although an MPI launcher claims it too.
// Scripts often set a foreign launcher's variables by hand, for the sake of other programs in the job.
func (l lineage) overrides(foreign, own claim, shell bool) bool {
	forked := foreign.by.marker != "" && foreign.localSize > 1 // a marker is set by the real launcher alone
	switch {
	case foreign.age > own.age:
		return false
	case forked:
		return true
	case foreign.age < own.age:
		sameJob := foreign.size == own.size && (foreign.rank == own.rank || foreign.localSize == 1) ||
			own.size == 0 && foreign.rank == own.rank && foreign.size >= own.localSize
		return shell || !sameJob
	}
	// The order is unknown. What a job script exports is the same for all ranks.
	perProcess := foreign.rank > 0 || l[0].env[foreign.by.local] != ""
	return perProcess && foreign.size != own.size && (own.size > 0 || foreign.rank != own.rank)
}

// daemon returns the program that started the rank, if that is part of an MPI installation.
func (l lineage) daemon(own claim) string {
	if own.by.name == srun {
		return ""
	}
	daemons := []string{"orterun", "orted", "prterun", "prted", "prte", "mpirun", "mpiexec", "hydra_pmi_proxy", "mpispawn"}
	for _, p := range l[1:] {
		if slices.Contains(daemons, filepath.Base(p.program)) {
			return p.program
		}
	}
	return ""
}

// LocalRank returns the launcher's number for this process among those of its node. It is known before MPI starts.
func LocalRank() (rank int, known bool) {
	launch, _ := Launched()
	return launch.Local, launch.hasLocal
}

// Alone reports whether the job has one rank, and a launcher that is part of no MPI.
// Such a rank has nobody to join, and so must not depend on a library that suits the launcher.
func (l Launch) Alone() bool { return l.Size == 1 && l.Family == "" }

// Joinable returns an error if no MPI library can join the job.
func (l Launch) Joinable() error {
	if l.foreign == "" {
		return nil
	}
	return fmt.Errorf("%w: %s started %d ranks, but MPI cannot join them, so each would run as a job of its own; "+
		"start the program directly with mpirun or srun, or unset %s if this process is meant to run alone",
		ErrSeparate, l.Launcher, l.Size, l.foreign)
}

// Confirm returns an error unless a job of the size that the library sees can be the launcher's.
func (l Launch) Confirm(library string, size int) error {
	started := fmt.Sprint(l.Size)
	switch {
	case size == l.Size, l.Size == 0 && size >= l.least:
		return nil
	case l.foreign != "":
		return l.Joinable()
	case l.Size == 0:
		started = fmt.Sprint("at least ", l.least)
	}
	return fmt.Errorf("%w: %s started %s ranks, but %s sees a job of %d; %s",
		ErrSeparate, l.Launcher, started, library, size, l.Advice())
}

// ConfirmAttached is [Launch.Confirm] for a library that the program has started by itself.
// A job of several ranks is the program's own doing, whatever the environment says.
func ConfirmAttached(library string, size int) error {
	if launch, ok := Launched(); ok && size == 1 {
		return launch.Confirm(library, size)
	}
	return nil
}

// BySlurm reports whether the launcher is srun.
func (l Launch) BySlurm() bool { return l.Launcher == srun }

// Advice says what to do about a library that does not suit the launcher.
func (l Launch) Advice() string {
	if l.BySlurm() {
		return "give srun the --mpi option that the library was built for (srun --mpi=list shows them)"
	}
	return "use the library's own launcher, or the launcher's own library (" + LibraryVariable + " names it, unless the program links one)"
}
