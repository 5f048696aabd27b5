package onhost

import (
	"sync/atomic"
	"time"

	"github.com/tutti-hpc/tutti/algo/allpairs"
	"github.com/tutti-hpc/tutti/algo/recdoubling"
	"github.com/tutti-hpc/tutti/internal/call"
	"github.com/tutti-hpc/tutti/internal/tuning"
	"github.com/tutti-hpc/tutti/plan"
)

// A duel is a [race] between two algorithms for a long allreduce on two ranks,
// where both give the same bits. With slices from Alloc the one-step form writes
// nothing that the peer reads, and the two-step form reads half as much of the
// peer's input, so which is faster turns on the caches.
//
// Here the ranks must change in the same call. Rank 0 gives its order before a
// call begins, for the calls after it. Neither rank can finish an allreduce that
// the other has not begun, so the order arrives in time, and the next one not too early.
type duel struct {
	rival *entry
	// order is the serial number of the last call of the old way, and a bit each for the old and the new way.
	order *atomic.Uint64
	want  bool // the rival, on rank 0
	laps
}

// arrangeDuel gives e a rival, on both ranks or on neither.
func (r *Runner) arrangeDuel(e *entry, c *call.Call, alg *plan.Algorithm) error {
	job := tuning.Job{Setting: tuning.Shared, Load: tuning.Roomy, Ranks: 2}
	if alg != allpairs.AllreduceTwoStep || c.How != (call.How{}) || r.Table != nil || r.Layout.Job() != job {
		return nil
	}
	other, rival := *c, new(entry)
	other.Algorithm = recdoubling.Allreduce
	err := r.build(rival, &other, false)
	e.duel = &duel{rival: rival, order: r.mesh.Board.Order(e.signature)}
	return err
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func (r *Runner) runDuel(e *entry, c *call.Call) error {
	d := e.duel
	order := d.order.Load()
	if r.serial < order>>2 {
		order >>= 1
	}
	rival, timed := order&1 != 0, r.mesh.Rank == 0 && c.Memory&sharedBit != 0
	if r.mesh.Rank == 0 && rival != d.want {
		d.order.Store((r.serial+1)<<2 | bit(rival)<<1 | bit(d.want))
		timed = false
	}
	if rival {
		e = d.rival
	}
	var began time.Time
	if timed {
		began = time.Now()
	}
	err := r.replay(e, c)
	if timed {
		d.want = d.note(rival, time.Since(began))
	}
	r.count(e, err)
	return err
}
