package comm

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/host"
	"github.com/tutti-hpc/tutti/internal/network"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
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
	TableBytes    int32 // -1 if the rank has no table

	Check, Debug, NoShared, Trace bool
}

// An agreedError is one that all ranks have, so that none is left waiting.
type agreedError struct{ error }

func (e *agreedError) Unwrap() error { return e.error }

// joined is the station of this process under MPI, once it has one.
var joined struct {
	sync.Mutex // held while the process joins
	*station
}

// settle gives the process its station, if it has none.
func settle(cfg Config, root *mpi.Comm, attached bool) error {
	if joined.station != nil {
		return nil
	}
	lib, _ := mpi.Current()
	hub := network.NewHub(root, network.Config{
		MaxTag: cmp.Or(cfg.MaxTag, lib.MaxTag), Fatal: abort, Unattended: attached && lib.Threads < mpi.Multiple, Piece: cfg.MaxPiece, Patience: cfg.Patience,
	})
	meeting, err := hub.Open()
	if err != nil {
		return err
	}
	joined.station = &station{hub: hub, meeting: meeting, attached: attached}
	if attached {
		return mpi.AtFinalize(joined.detach)
	}
	return nil
}

// join sets up a job under MPI. Both communicators have all ranks: control is for the trace, and world for the user.
func join(cfg Config, root *mpi.Comm, attached bool) (control, world *Comm, err error) {
	joined.Lock()
	defer joined.Unlock()
	if err := settle(cfg, root, attached); err != nil {
		return nil, nil, err
	}
	lib, _ := mpi.Current()
	p := newProcess(cfg, root.Rank(), joined.station)
	p.places = make([]place, root.Size())
	p.policy.Crowded, p.policy.Timeout = true, 0 // until the ranks have met
	members := make([]int, root.Size())
	for r := range members {
		members[r], p.places[r].node = r, int32(r)
	}
	meeting := p.newComm(blueprint{id: 1, members: members, line: p.meeting, whyNot: "the ranks have not met"})
	meeting.serial = p.met
	defer func() {
		p.met = meeting.serial
		meeting.exec.Close()
	}()
	line, err := p.hub.Open()
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		if err != nil {
			_ = line.Close() // err is the one to report
		}
	}()

	own := &hello{
		Machine: hashOf(host.BootID()), Node: hashOf(host.BootID() + lib.Host), CPUs: host.Affinity(), Pid: int32(os.Getpid()),
		Token: rand.Uint64(), Timeout: cfg.Timeout, TableBytes: -1, Check: cfg.Check, Debug: cfg.Debug, NoShared: cfg.NoShared,
		Trace: cfg.Trace.Path != "", Line: line.Number(),
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(own)
	own.TokenAt = uintptr(unsafe.Pointer(&own.Token))
	if cfg.Node != nil {
		own.Node += uint64(cfg.Node(p.rank))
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
	all, err := gather(meeting, starting, *own)
	if err != nil {
		return nil, nil, err
	}
	timeout := p.learn(all)
	readable, err := gather(meeting, starting, p.canReadNeighbour(all))
	if err != nil {
		return nil, nil, err
	}
	p.readable = !slices.Contains(readable, false)
	if p.table, err = meeting.agreeOnTable(all, cfg.Tuning, text, unreadable); err != nil {
		return nil, nil, err
	}
	if lib.Family == mpi.OpenMPI {
		p.eager = openMPIEager
	}
	lines := make([]uint32, len(all))
	for r, h := range all {
		lines[r] = h.Line
	}
	control = p.newComm(blueprint{id: 1, members: members, line: line, lines: lines, whyNot: "it only starts and ends the job"})
	if slices.ContainsFunc(all, func(h hello) bool { return h.Trace }) {
		if p.collector, err = control.startTrace(cfg.Trace); err != nil {
			return nil, nil, err
		}
		p.log = p.collector.log
	}
	world, err = control.split(starting, 0, 0, p.noShared)
	p.policy.Timeout = timeout
	return control, world, err
}

// openMPIEager is what fits, with its header, in the 4 KiB that Open MPI sends through shared memory without a handshake.
const openMPIEager = 4032

// learn takes in where the ranks are and what they ask for, and returns this rank's time-out.
func (p *process) learn(all []hello) (timeout time.Duration) {
	type machine struct {
		ranks int
		cpus  host.CPUs
	}
	machines, nodes := map[uint64]*machine{}, map[uint64]int32{}
	for r, h := range all {
		if _, seen := nodes[h.Node]; !seen {
			nodes[h.Node] = int32(len(nodes))
		}
		p.places[r] = place{node: nodes[h.Node], pid: h.Pid}
		if machines[h.Machine] == nil {
			machines[h.Machine] = &machine{}
		}
		machines[h.Machine].ranks++
		machines[h.Machine].cpus.Merge(h.CPUs)
		p.check, p.debug, timeout = p.check || h.Check, p.debug || h.Debug, max(timeout, h.Timeout)
		if h.NoShared {
			p.noShared = "TUTTI_TRANSPORT is p2p"
		}
	}
	for id, m := range machines {
		crowded := m.ranks > m.cpus.Count()
		if p.crowded = p.crowded || crowded; id == all[p.rank].Machine {
			p.policy.Crowded, p.spareCore = crowded, 2*m.ranks <= m.cpus.Count() && all[p.rank].CPUs.Count() > 1
		}
	}
	if own := all[p.rank].Timeout; own > 0 {
		return own
	}
	return timeout
}

// canReadNeighbour tries to read the memory of the next rank on this node, which ptrace rules and seccomp may forbid.
func (p *process) canReadNeighbour(all []hello) bool {
	if p.noShared != "" {
		return false
	}
	for i := 1; i < len(all); i++ {
		if next := all[(p.rank+i)%len(all)]; next.Node == all[p.rank].Node {
			token := new(uint64)
			return host.ReadProcess(unsafe.Pointer(token), int(next.Pid), next.TokenAt, 8) == nil && *token == next.Token
		}
	}
	return true
}

// agreeOnTable gives every rank the table of the lowest rank that could read one.
func (c *Comm) agreeOnTable(all []hello, path string, text []byte, unreadable error) (*tuning.Table, error) {
	holder := slices.IndexFunc(all, func(h hello) bool { return h.TableBytes >= 0 })
	if holder < 0 {
		reason, rank, err := c.firstComplaint(starting, complaint(unreadable))
		if err == nil && rank >= 0 {
			err = &agreedError{errors.New(reason)}
		}
		return nil, err
	}
	if c.Rank() != holder {
		path, text = "", make([]byte, all[holder].TableBytes)
	}
	path, _, err := c.firstComplaint(starting, path)
	if err == nil {
		err = c.share(starting, text, holder)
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
