package job

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/call"
	"github.com/tutti-hpc/tutti/internal/call/agree"
	"github.com/tutti-hpc/tutti/internal/comm"
	"github.com/tutti-hpc/tutti/internal/host"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
	"github.com/tutti-hpc/tutti/internal/transport/mpi/hub"
	"github.com/tutti-hpc/tutti/internal/transport/stall"
	"github.com/tutti-hpc/tutti/internal/tuning"
)

const starting = "the start of the job"

// A hello is what a rank tells all others when the job starts. A launcher may
// pass the environment to one node only, so a setting on any rank counts for all.
type hello struct {
	Machine, Node uint64 // hashes; containers on one machine are several nodes
	CPUs          host.CPUs
	Pid           int32
	Line          uint32 // of the control communicator
	Token         uint64
	TokenAt       uintptr // for a neighbour to try reading
	Timeout       time.Duration
	Eager         int32
	TableBytes    int32 // -1 if the rank has no table

	Check, Debug, NoShared, Trace bool
}

// An agreedError is one that all ranks have, so that none is left waiting.
type agreedError struct{ error }

func (e *agreedError) Unwrap() error { return e.error }

// joined is what this process has under MPI, however often it attaches.
var joined struct {
	sync.Mutex // held while the process joins
	*comm.Station
	meeting *comm.Comm // on which the ranks tell each other their first lines
}

// newProcess returns the process of a rank under MPI, with every rank on a node of its own.
func newProcess(cfg Config, root *mpi.Comm) (p *comm.Process, everyone comm.Blueprint) {
	p = cfg.newProcess(root.Rank(), joined.Station)
	p.Stop, p.Stopped, p.Census = abort, new(atomic.Pointer[error]), new(comm.Census)
	p.Places, everyone = make([]comm.Place, root.Size()), comm.Blueprint{ID: 1, Members: make([]int, root.Size())}
	for r := range p.Places {
		everyone.Members[r], p.Places[r].Node = r, int32(r)
	}
	everyone.Policy = stall.Policy{Crowded: true, Pinned: cfg.pinned(), Complain: cfg.Complain} // until the ranks have met
	return p, everyone
}

// settle gives the process its station, if it has none.
func settle(cfg Config, root *mpi.Comm, attached bool) error {
	if joined.Station != nil {
		return nil
	}
	lib, _ := mpi.Current()
	s := &comm.Station{Attached: attached}
	s.Hub = hub.New(root, hub.Config{
		MaxTag: cfg.MaxTag, Piece: cfg.MaxPiece, Patience: cfg.Patience, Fatal: abort, Unattended: attached && lib.Threads < mpi.Multiple,
		Foreign: func(p unsafe.Pointer, bytes int) bool { return s.Regions.Holding(p, bytes) != nil },
	})
	line, err := s.Hub.Open()
	if err != nil {
		return err
	}
	joined.Station = s
	p, everyone := newProcess(cfg, root)
	everyone.Line, everyone.WhyNotShared = line, "the ranks have not met"
	if joined.meeting = p.New(everyone); attached {
		return mpi.AtFinalize(detach)
	}
	return nil
}

// A member is a rank of a job under MPI. Both of its communicators have all ranks.
type member struct {
	world     *comm.Comm // for the user
	control   *comm.Comm // for the trace
	collector *collector // nil unless the job is traced
}

// join sets up a job under MPI.
func join(cfg Config, root *mpi.Comm, attached bool) (m member, err error) {
	joined.Lock()
	defer joined.Unlock()
	if err := settle(cfg, root, attached); err != nil {
		return m, err
	}
	p, everyone := newProcess(cfg, root)
	if everyone.Line, err = p.Hub.Open(); err != nil {
		return m, err
	}
	defer func() {
		if joined.meeting.Runner().Close(); err != nil {
			_ = everyone.Line.Close() // err is the one to report
		}
	}()
	all, err := meet(cfg, p, everyone.Line.Number())
	if err != nil {
		return m, err
	}
	var timeout time.Duration
	everyone.Policy.Crowded, timeout = learn(p, all)
	everyone.Lines, everyone.WhyNotShared = make([]uint32, len(all)), "it only starts and ends the job"
	for r, h := range all {
		everyone.Lines[r] = h.Line
	}
	if m.control = p.New(everyone); slices.ContainsFunc(all, func(h hello) bool { return h.Trace }) {
		if m.collector, err = startTrace(m.control, cfg.Trace); err != nil {
			return m, err
		}
		p.Log = m.collector.log
	}
	if m.world, err = m.control.Split(starting, 0, 0); err == nil {
		m.control.Mesh().Policy.Timeout, m.world.Mesh().Policy.Timeout = timeout, timeout
	}
	return m, err
}

// meet returns every rank's hello. It settles the tuning table, and whether the ranks can read each other's memory.
func meet(cfg Config, p *comm.Process, line uint32) ([]hello, error) {
	lib, _ := mpi.Current()
	own := &hello{
		Machine: call.Hash(host.BootID()), Node: call.Hash(host.BootID() + lib.Host), CPUs: host.Affinity(), Pid: int32(os.Getpid()),
		Token: rand.Uint64(), Timeout: cfg.Timeout, TableBytes: -1, Check: cfg.Check, Debug: cfg.Debug, NoShared: cfg.NoShared,
		Trace: cfg.Trace.Path != "", Line: line, Eager: int32(hub.Eager()),
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(own)
	own.TokenAt = uintptr(unsafe.Pointer(&own.Token))
	if cfg.Node != nil {
		own.Node += uint64(cfg.Node(p.Rank))
	}
	var (
		text       []byte
		unreadable error
	)
	if cfg.Tuning != "" {
		if text, unreadable = readTable(cfg.Tuning); unreadable == nil {
			own.TableBytes = int32(len(text))
		}
	}
	ranks := joined.meeting.Ranks(starting)
	all, err := agree.Gather(ranks, *own)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(all, func(h hello) bool { return h.NoShared }) {
		p.NoShared = "TUTTI_TRANSPORT is p2p"
	}
	p.Hub.SetEager(int(slices.MinFunc(all, func(a, b hello) int { return cmp.Compare(a.Eager, b.Eager) }).Eager))
	unable, err := ranks.Lowest(p.NoShared != "" || !canReadNeighbour(p.Rank, all))
	if p.Readable = unable < 0; err == nil {
		p.Table, err = agreeOnTable(ranks, all, cfg.Tuning, text, unreadable)
	}
	return all, err
}

// learn takes in where the ranks are and what they ask for, and returns whether this rank's machine is oversubscribed, and its time-out.
func learn(p *comm.Process, all []hello) (crowded bool, timeout time.Duration) {
	type machine struct {
		ranks int
		cpus  host.CPUs
	}
	machines, nodes := map[uint64]*machine{}, map[uint64]int32{}
	for r, h := range all {
		if _, seen := nodes[h.Node]; !seen {
			nodes[h.Node] = int32(len(nodes))
		}
		p.Places[r] = comm.Place{Node: nodes[h.Node], Pid: h.Pid}
		if machines[h.Machine] == nil {
			machines[h.Machine] = &machine{}
		}
		machines[h.Machine].ranks++
		machines[h.Machine].cpus.Merge(h.CPUs)
		p.Check, p.Debug, timeout = p.Check || h.Check, p.Debug || h.Debug, max(timeout, h.Timeout)
	}
	for id, m := range machines {
		over := m.ranks > m.cpus.Count()
		if p.Crowded = p.Crowded || over; id == all[p.Rank].Machine {
			crowded, p.SpareCore = over, 2*m.ranks <= m.cpus.Count() && all[p.Rank].CPUs.Count() > 1
		}
	}
	if own := all[p.Rank].Timeout; own > 0 {
		return crowded, own
	}
	return crowded, timeout
}

// canReadNeighbour tries to read the memory of the next rank on this node, which ptrace rules and seccomp may forbid.
func canReadNeighbour(rank int, all []hello) bool {
	for i := 1; i < len(all); i++ {
		if next := all[(rank+i)%len(all)]; next.Node == all[rank].Node {
			token := new(uint64)
			return host.ReadProcess(unsafe.Pointer(token), int(next.Pid), next.TokenAt, 8) == nil && *token == next.Token
		}
	}
	return true
}

// agreeOnTable gives every rank the table of the lowest rank that could read one.
func agreeOnTable(ranks agree.Ranks, all []hello, path string, text []byte, unreadable error) (*tuning.Table, error) {
	holder := slices.IndexFunc(all, func(h hello) bool { return h.TableBytes >= 0 })
	if holder < 0 {
		reason, rank, err := ranks.FirstComplaint(unreadable)
		if err == nil && rank >= 0 {
			err = &agreedError{errors.New(reason)}
		}
		return nil, err
	}
	if ranks.Rank != holder {
		path, text = "", make([]byte, all[holder].TableBytes)
	}
	path, _, err := ranks.FirstText(path)
	if err == nil {
		err = agree.Share(ranks, holder, text)
	}
	if err != nil {
		return nil, err
	}
	table, err := tuning.Parse(path, text)
	if err != nil {
		return nil, &agreedError{err}
	}
	return table, nil
}
