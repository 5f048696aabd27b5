package comm

import (
	"slices"

	"github.com/tutti-hpc/tutti/internal/call/onhost"
	"github.com/tutti-hpc/tutti/internal/host"
	"github.com/tutti-hpc/tutti/internal/job/topology"
	"github.com/tutti-hpc/tutti/internal/mail"
	"github.com/tutti-hpc/tutti/internal/transport/mesh"
	"github.com/tutti-hpc/tutti/internal/transport/mpi/hub"
	"github.com/tutti-hpc/tutti/internal/transport/shm"
	"github.com/tutti-hpc/tutti/internal/transport/stall"
	"github.com/tutti-hpc/tutti/internal/tuning"
)

// Blueprint is what the ranks of a new communicator have agreed on.
type Blueprint struct {
	ID           uint64
	Members      []int // ranks of the job
	Policy       stall.Policy
	Line         *hub.Line // nil among goroutines
	Lines        []uint32  // the number of each member's; nil if all are 0
	WhyNotShared string    // why there is no shared memory, or empty

	ancestors []uint64
	board     *shm.Board // nil among goroutines, who get theirs from the job
	segment   *shm.Segment
}

// A roster is the tables of a communicator that have an entry for each rank. Ranks that are goroutines share one.
type roster struct {
	peers   []mesh.Peer
	seating []int
	layout  topology.Layout
}

func (p *Process) newRoster(b Blueprint) *roster {
	nodes := make([]int, len(b.Members))
	for i, member := range b.Members {
		nodes[i] = int(p.Places[member].Node)
	}
	r := &roster{peers: make([]mesh.Peer, len(nodes)), layout: topology.OfNodes(nodes)}
	r.layout.Crowded, r.layout.InProcess = p.Crowded, p.Local != nil
	r.layout.Shared, r.layout.WhyNotShared = b.WhyNotShared == "", b.WhyNotShared
	for i, member := range b.Members {
		r.peers[i] = mesh.Peer{World: int32(member), Node: int32(r.layout.Node[i]), Seat: -1, Pid: p.Places[member].Pid}
		if b.board != nil && p.neighbours(member, p.Rank) {
			r.peers[i].Seat, r.seating = int32(len(r.seating)), append(r.seating, i)
		}
	}
	return r
}

// New returns this rank's end of a communicator. The rank does not serve its messages while it waits
// elsewhere, nor leave it when it returns, unless it is given to [Station.Adopt].
func (p *Process) New(b Blueprint) *Comm {
	var r *roster
	if p.Local != nil {
		b.board, r = p.Local.join(p, b)
	} else {
		r = p.newRoster(b)
	}
	c := &Comm{state: idle, proc: p, careful: p.Check, policy: b.Policy, line: b.Line, segment: b.segment}
	c.policy.Chores = p.chores
	c.mesh = &mesh.Mesh{
		Caches: host.LocalCaches(),
		ID:     b.ID, Ancestors: b.ancestors, Rank: slices.Index(b.Members, p.Rank), Peers: r.peers, Seating: r.seating,
		Board: b.board, Regions: &p.Regions, InProcess: p.Local != nil, Readable: p.Readable,
		Alone: p.alone, Spread: p.spread, Policy: &c.policy, Stopped: p.Stopped,
	}
	if b.board != nil {
		c.mesh.Bell = new(b.board.Bell(c.mesh.Seat(c.Rank())))
	}
	if b.Line != nil {
		c.connect(b.Lines)
	}
	cfg := onhost.Config{Layout: r.layout, Table: p.Table, Log: p.Log, Debug: p.Debug}
	if p.hasDesks() {
		cfg.CacheBytes, cfg.Planning = cachedAtDesks/len(p.Places), p.Local.planning
	}
	c.runner.Init(c.mesh, cfg)
	direct := tuning.MailDirect(r.layout.Job())
	if p.Attached {
		direct = min(direct, escortedBytes)
	}
	c.box = mail.NewBox(c.mesh, direct)
	c.mailbox = c.box
	return c
}

// connect makes the line the mesh's network.
func (c *Comm) connect(lines []uint32) {
	m := c.mesh
	m.Net = c.line
	c.line.Seat(m.Rank, len(m.Peers), func(peer int) (hub.End, bool) {
		end := hub.End{World: m.Peers[peer].World}
		if lines != nil {
			end.Line = lines[peer]
		}
		return end, m.Remote(peer)
	})
}
