package comm

import (
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/tutti-hpc/tutti/internal/mail"
	"github.com/tutti-hpc/tutti/internal/network"
	"github.com/tutti-hpc/tutti/internal/trace"
	"github.com/tutti-hpc/tutti/internal/transport/mesh"
	"github.com/tutti-hpc/tutti/internal/transport/shm"
	"github.com/tutti-hpc/tutti/internal/transport/stall"
	"github.com/tutti-hpc/tutti/internal/tuning"
)

// A process is what a rank's communicators from one Run or Attach have in common.
type process struct {
	*station
	rank   int
	places []place // by rank of the job
	policy stall.Policy
	limits Limits
	table  *tuning.Table // nil for the built-in rules alone

	check, debug bool
	crowded      bool   // on any machine of the job
	spareCore    bool   // this rank has one for started work
	readable     bool   // every rank can read its neighbours' memory
	noShared     string // why no communicator gets a board, or empty
	noBackground error  // why no goroutine but the caller's may enter MPI
	eager        int
	log          *trace.Log // nil unless the job is traced
	collector    *collector // of the logs, under MPI

	job     *localJob // nil under MPI
	stopped *atomic.Pointer[error]
	census  *census
}

// A place is where a rank of the job runs.
type place struct {
	node, pid int32
}

func newProcess(cfg Config, rank int, s *station) *process {
	p := &process{station: s, rank: rank, limits: cfg.Limits, check: cfg.Check, debug: cfg.Debug, stopped: new(atomic.Pointer[error]), census: new(census)}
	p.policy = stall.Policy{Timeout: cfg.Timeout, Chores: s.chores, Complain: cfg.Complain}
	return p
}

// A census tells whether the ranks have started goroutines of their own, which may yet make any call.
type census struct {
	before int          // goroutines when the job began
	own    atomic.Int32 // those that Tutti has started since: ranks, and their started work
}

func (c *census) begin() { c.before = runtime.NumGoroutine() }

func (p *process) alone() bool {
	known := p.census.before + int(p.census.own.Load())
	if p.escorting.Load() {
		known++
	}
	return runtime.NumGoroutine() <= known
}

// stop ends the whole job.
func (p *process) stop(err error) {
	if p.job == nil {
		abort(err)
	}
	p.stopped.CompareAndSwap(nil, &err)
}

// A blueprint is what the ranks of a new communicator have agreed on.
type blueprint struct {
	id        uint64
	ancestors []uint64
	members   []int      // ranks of the job
	board     *shm.Board // nil among goroutines, who get theirs from the job
	segment   *shm.Segment
	line      *network.Line
	lines     []uint32 // the number of each member's; nil if all are 0
	whyNot    string   // why there is no shared memory, or empty
}

// A roster is the tables of a communicator that have an entry for each rank. Ranks that are goroutines share one.
type roster struct {
	peers   []mesh.Peer
	seating []int
	node    []int // numbered in order of appearance
	nodes   int
}

func (p *process) newRoster(b blueprint) *roster {
	r := &roster{peers: make([]mesh.Peer, len(b.members)), node: make([]int, len(b.members))}
	numbers := map[int32]int{}
	for i, member := range b.members {
		at := p.places[member]
		if _, seen := numbers[at.node]; !seen {
			numbers[at.node] = len(numbers)
		}
		r.node[i] = numbers[at.node]
		r.peers[i] = mesh.Peer{World: int32(member), Node: int32(r.node[i]), Seat: -1, Pid: at.pid}
		if b.board != nil && p.neighbours(member, p.rank) {
			r.peers[i].Seat, r.seating = int32(len(r.seating)), append(r.seating, i)
		}
		if b.lines != nil {
			r.peers[i].Line = b.lines[i]
		}
	}
	r.nodes = len(numbers)
	return r
}

// neighbours reports whether two ranks of the job can share memory.
func (p *process) neighbours(a, b int) bool {
	return p.job != nil || p.places[a].node == p.places[b].node
}

func (p *process) shapeFor(seats int) shm.Shape {
	if p.limits.TinyRings {
		return shm.TinyShape(seats)
	}
	return shm.NewShape(seats)
}

func (p *process) newComm(b blueprint) *Comm {
	var r *roster
	if p.job != nil {
		b.board, r = p.job.join(p, b)
	} else {
		r = p.newRoster(b)
	}
	c := &Comm{state: idle, proc: p, careful: p.check, log: p.log, segment: b.segment, cache: cache{entries: map[key]*entry{}}}
	c.layout = Layout{
		Node: r.node, Nodes: r.nodes, Crowded: p.crowded, InProcess: p.job != nil, Shared: b.whyNot == "", WhyNotShared: b.whyNot,
	}
	c.mesh = &mesh.Mesh{
		ID: b.id, Ancestors: b.ancestors, Rank: slices.Index(b.members, p.rank), Peers: r.peers, Seating: r.seating,
		Board: b.board, Regions: &p.regions, InProcess: p.job != nil, Readable: p.readable,
		Line: b.line, Alone: p.alone, Spread: p.spread, Policy: &p.policy, Stopped: p.stopped,
	}
	if b.line != nil {
		b.line.Seat(c.Rank(), c.Size())
	}
	c.exec.Init(c.mesh)
	direct := tuning.MailDirect(c.layout.Job())
	if p.attached {
		direct = min(direct, escortedBytes)
	}
	c.box = mail.NewBox(c.mesh, direct)
	return c
}

// changePolicy changes how c's collectives wait.
func (c *Comm) changePolicy(change func(*stall.Policy)) {
	policy := c.proc.policy
	change(&policy)
	c.exec.SetPolicy(&policy)
}
