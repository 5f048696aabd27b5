// Package busy notices when ranks lose their CPUs to processes that are not of the job.
//
// Neither of two signs is enough alone. Ranks also wait for each other's CPUs, and other work may run on
// CPUs that no rank wants. So the loss is the lesser of what the ranks waited and what others took.
package busy

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tutti-hpc/tutti/bench/internal/launch/lockstep"
	"github.com/tutti-hpc/tutti/bench/internal/launch/machine"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/comm"
	"github.com/tutti-hpc/tutti/internal/host"
)

// Variable names the setting that, with the value "ignore" on any rank, has nothing count as busy.
const Variable = "TUTTI_BUSY"

// A Watch is one rank's part in watching the job's machines. Its methods are collective.
type Watch struct {
	// Lately says whether the last stretch was disturbed.
	Lately bool

	ranks   *lockstep.Ranks
	ignores bool
	reads   bool  // this rank speaks for its process
	site    *site // nil unless it speaks for its machine too

	began   time.Time
	threads map[int]machine.Thread
	cpus    map[int]machine.CPUTime
}

// New returns a watch on the ranks of c. A bad [Variable] is a [lockstep.Refusal].
func New(c *collective.Comm, ranks *lockstep.Ranks) (*Watch, error) {
	var objection error
	setting := strings.ToLower(os.Getenv(Variable))
	if setting != "" && setting != "mark" && setting != "ignore" {
		objection = fmt.Errorf("%s is %q; it may be ignore, or mark, which is the default", Variable, os.Getenv(Variable))
	}
	if err := ranks.Agree(objection); err != nil {
		return nil, err
	}
	// Containers and pretended nodes share a machine's CPUs, so the kernel tells machines apart.
	places, err := ranks.Texts(strings.TrimSpace(host.BootID()) + "\n" + machine.Local().Binding())
	if err != nil {
		return nil, err
	}
	w := &Watch{ranks: ranks, reads: c.Rank() == 0 || !(*comm.Comm)(c).Layout().InProcess, site: siteOf(places, c.Rank())}
	if w.site != nil {
		w.site.quota, _ = machine.Local().CPUQuota()
	}
	w.ignores, err = ranks.Any(setting == "ignore")
	return w, err
}

// siteOf returns the machine of rank, if it is the first there. A place has a line for the machine and one for the CPUs.
func siteOf(places []string, rank int) *site {
	var s site
	own, _, _ := strings.Cut(places[rank], "\n")
	for other, place := range places {
		id, binding, _ := strings.Cut(place, "\n")
		if id != own {
			continue
		}
		if other < rank {
			return nil
		}
		s.ranks, s.cpus = append(s.ranks, other), append(s.cpus, machine.ParseCPUs(binding)...)
	}
	slices.Sort(s.cpus)
	s.cpus = slices.Clone(slices.Compact(s.cpus))
	return &s
}

// Begin starts a stretch.
func (w *Watch) Begin() error {
	if w.ignores {
		return nil
	}
	err := w.ranks.Barrier()
	w.read()
	return err
}

func (w *Watch) read() {
	if w.site != nil {
		w.cpus = machine.Local().CPUTimes()
	}
	if w.reads {
		w.threads = machine.Local().Threads()
	}
	w.began = time.Now()
}

// End reports whether any machine was disturbed since Begin.
func (w *Watch) End() (busy bool, err error) {
	if w.ignores {
		return false, nil
	}
	before := *w
	w.read()
	wall := max(w.began.Sub(before.began), 1)
	own := demandOf(before.threads, w.threads, wall)

	const million = 1e6
	ran, err1 := w.ranks.Numbers(int64(own.ran * million))
	waited, err2 := w.ranks.Numbers(int64(own.waited * million))
	if err := cmp.Or(err1, err2); err != nil {
		return false, err
	}
	if w.site != nil {
		var job demand
		for _, rank := range w.site.ranks {
			job.ran, job.waited = job.ran+float64(ran[rank])/million, job.waited+float64(waited[rank])/million
		}
		busy = w.site.disturbed(stretch{wall, job, before.cpus, w.cpus}, w.Lately)
	}
	w.Lately, err = w.ranks.Any(busy)
	return w.Lately, err
}
