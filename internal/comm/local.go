package comm

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tutti-hpc/tutti/internal/transport/mesh"
	"github.com/tutti-hpc/tutti/internal/transport/shm"
	"github.com/tutti-hpc/tutti/internal/transport/stall"
	"github.com/tutti-hpc/tutti/internal/tuning"
)

const (
	// MaxLocalRanks bounds the ranks that are goroutines.
	MaxLocalRanks = 4096
	// maxRinged is the most goroutines of a job whose collectives go through rings, of which every pair may need two. More have desks.
	maxRinged = 128
	// grace is how long a failed job waits for ranks that are busy outside Tutti.
	grace = 5 * time.Second
)

// A localJob is ranks that are goroutines.
type localJob struct {
	mu      sync.Mutex
	forming map[uint64]*formation // by the communicator's ID, until all its ranks have joined
	// planning has an element for each rank with a desk that is making a program. A plan takes far more memory
	// than its program, and thousands of ranks could otherwise be preempted with one in hand.
	planning chan struct{}
}

// A formation is what the ranks of a new communicator share.
type formation struct {
	board  *shm.Board
	roster *roster
	joined int
}

// join returns the same board and roster to each rank of a new communicator.
func (j *localJob) join(p *process, b blueprint) (*shm.Board, *roster) {
	j.mu.Lock()
	defer j.mu.Unlock()
	f := j.forming[b.id]
	if f == nil {
		shape := p.shapeFor(len(b.members))
		if p.hasDesks() {
			shape = p.shapeFor(len(p.places)).WithDesks(len(b.members))
		}
		b.board = shm.HeapBoard(shape)
		f = &formation{board: b.board, roster: p.newRoster(b)}
		j.forming[b.id] = f
	}
	if f.joined++; f.joined == len(b.members) {
		delete(j.forming, b.id)
	}
	return f.board, f.roster
}

// hasDesks reports whether the job's collectives go through desks.
func (p *process) hasDesks() bool {
	return p.job != nil && len(p.places) > cmp.Or(p.limits.MaxRinged, maxRinged)
}

func runLocal(cfg Config, f func(*Comm) error) error {
	if cfg.Ranks < 1 || cfg.Ranks > MaxLocalRanks {
		return fmt.Errorf("cannot run %d ranks: in one process there may be 1 to %d", cfg.Ranks, MaxLocalRanks)
	}
	var table *tuning.Table
	if cfg.Tuning != "" {
		text, err := readTable(cfg.Tuning)
		if err == nil {
			table, err = tuning.Parse(cfg.Tuning, text)
		}
		if err != nil {
			return err
		}
	}
	logs, err := cfg.Trace.localLogs(cfg.Ranks)
	if err != nil {
		return err
	}
	var (
		job      = &localJob{forming: map[uint64]*formation{}, planning: make(chan struct{}, runtime.GOMAXPROCS(0))}
		watch    = stall.NewWatch()
		census   = new(census)
		stations = make([]station, cfg.Ranks)
		stopped  atomic.Pointer[error]
		results  = make(chan error, cfg.Ranks)
		members  = make([]int, cfg.Ranks)
		places   = make([]place, cfg.Ranks)
		crowded  = cfg.Ranks > min(runtime.GOMAXPROCS(0), runtime.NumCPU())
	)
	for rank := range members {
		if members[rank] = rank; cfg.Node != nil {
			places[rank].node = int32(cfg.Node(rank))
		}
	}
	census.begin()
	census.own.Store(int32(cfg.Ranks))
	for rank := range members {
		p := newProcess(cfg, rank, &stations[rank])
		p.job, p.places, p.table, p.stopped, p.crowded = job, places, table, &stopped, crowded
		p.policy.Crowded, p.policy.Watch, p.log, p.census = crowded, watch, logs[rank], census
		go func() {
			world := p.adopt(p.newComm(blueprint{id: 1, members: members}))
			world.runRank(f, func(err error) {
				if err != nil {
					p.stop(err)
				}
				census.own.Add(-1)
				results <- err
			})
		}()
	}
	err = firstCause(results, cfg.Ranks)
	for rank := 0; rank < cfg.Ranks && err == nil; rank++ {
		err = stations[rank].finish()
	}
	return cfg.Trace.saveLocal(logs, err)
}

// firstCause waits for n results, and returns the first error that is not just the echo of another.
func firstCause(results <-chan error, n int) (first error) {
	var giveUp <-chan time.Time
	for range n {
		select {
		case err := <-results:
			if err != nil && giveUp == nil {
				giveUp = time.After(grace)
			}
			if err != nil && (first == nil || errors.Is(first, mesh.ErrPeerFailed) && !errors.Is(err, mesh.ErrPeerFailed)) {
				first = err
			}
		case <-giveUp:
			return first
		}
	}
	return first
}

// runRank runs a rank's function on its world, and reports how that ended.
func (c *Comm) runRank(f func(*Comm) error, report func(error)) {
	c.isWorld = true
	guard(func() error {
		if err := f(c); err != nil {
			return err
		}
		return c.proc.retire()
	}, func(err error) {
		if err != nil && !strings.Contains(err.Error(), fmt.Sprintf(" on rank %d:", c.Rank())) {
			err = fmt.Errorf("rank %d: %w", c.Rank(), err)
		}
		report(err)
	})
}

var errPanic = errors.New("panic")

// guard calls f and reports its error, even if it panics or ends the goroutine.
func guard(f func() error, report func(error)) {
	err := errors.New("its goroutine was ended by runtime.Goexit")
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = fmt.Errorf("%w: %w\n\n%s", errPanic, cause, debug.Stack())
		default:
			err = fmt.Errorf("%w: %v\n\n%s", errPanic, cause, debug.Stack())
		}
		report(err)
	}()
	err = f()
}
