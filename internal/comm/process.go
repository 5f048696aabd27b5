package comm

import (
	"runtime"
	"sync/atomic"

	"github.com/tutti-hpc/tutti/internal/trace"
	"github.com/tutti-hpc/tutti/internal/transport/shm"
	"github.com/tutti-hpc/tutti/internal/tuning"
)

// Process is what a rank's communicators from one Run or Attach have in common. Package job fills it in.
type Process struct {
	*Station
	Rank   int
	Places []Place // by rank of the job
	Limits Limits
	Table  *tuning.Table // nil for the built-in rules alone
	Log    *trace.Log    // nil unless the job is traced

	Check, Debug bool
	Crowded      bool   // on any machine of the job
	SpareCore    bool   // this rank has one for started work
	Readable     bool   // every rank can read its neighbours' memory
	NoShared     string // why no communicator gets a board, or empty
	NoBackground error  // why no goroutine but the caller's may enter MPI

	Local *LocalJob // nil under MPI
	// Stop ends the whole job. If that is one of goroutines, Stopped then holds the reason.
	Stop    func(error)
	Stopped *atomic.Pointer[error]
	Census  *Census
}

// Place is where a rank of the job runs.
type Place struct {
	Node, Pid int32
}

// Limits shrink what is large in a real job, so that small tests reach every path. Zero leaves each as it is.
type Limits struct {
	TinyRings  bool
	MaxRinged  int            // the most goroutines whose collectives go through rings
	DenyShared func(int) bool // makes mapping a segment fail on the given ranks of the job
}

// Census tells whether the ranks have started goroutines of their own, which may yet make any call.
type Census struct {
	before       int // goroutines when the job began
	atomic.Int32     // those that Tutti has started since: ranks, and their started work
}

// Begin notes that the job begins, and is about to start so many goroutines.
func (c *Census) Begin(ranks int) {
	c.before = runtime.NumGoroutine()
	c.Store(int32(ranks))
}

func (p *Process) alone() bool {
	known := p.Census.before + int(p.Census.Load())
	if p.escorting.Load() {
		known++
	}
	return runtime.NumGoroutine() <= known
}

// LocalRank numbers the rank among the job's ranks on its node, so it is the same in every communicator.
func (p *Process) LocalRank() (n int) {
	for r := range p.Rank {
		if p.neighbours(r, p.Rank) {
			n++
		}
	}
	return n
}

// neighbours reports whether two ranks of the job can share memory.
func (p *Process) neighbours(a, b int) bool {
	return p.Local != nil || p.Places[a].Node == p.Places[b].Node
}

func (p *Process) shapeFor(seats int) shm.Shape {
	if p.Limits.TinyRings {
		return shm.TinyShape(seats)
	}
	return shm.NewShape(seats)
}
