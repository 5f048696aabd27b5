package mesh

import (
	"fmt"
	"time"

	"github.com/tutti-hpc/tutti/internal/stall"
)

// The ends of a wait for ranks that will never act.
var (
	ErrLeft    = fmt.Errorf("%w: that rank has returned, or has freed the communicator", stall.ErrDeadlock)
	ErrAllLeft = fmt.Errorf("%w: every other rank has returned, or has freed the communicator", stall.ErrDeadlock)
)

const (
	// askAfter lets most waits end without a question, and the failure of a rank that has left arrive first, since that says more.
	askAfter = 50 * time.Millisecond
	// straggling is how long after the news of its leaving a rank's last bytes may come through MPI.
	straggling = 2 * time.Second
)

// A Vigil finds out, for one wait, whether the peers have left. Its zero value is ready.
type Vigil struct {
	sawLeft bool
	gone    int // ranks, from the first on, that are known to have left
}

// Suspicious reports whether a wait is so long that it pays to ask why.
func (m *Mesh) Suspicious(waited time.Duration) bool {
	return waited > min(askAfter, m.Policy.Patience()/4)
}

// left reports whether a peer has left, and all that it has sent before is here.
func (m *Mesh) left(peer int, byMPI bool, waited time.Duration) bool {
	if byMPI {
		return min(m.Reach(peer).Left(), waited) > straggling
	}
	return m.Board.Left(m.Seat(peer))
}

// Check returns [ErrLeft] if the wait is for a peer that will never act. Between two calls the waiter must poll.
func (v *Vigil) Check(m *Mesh, peer int, byMPI bool, waited time.Duration) error {
	return v.conclude(m.Suspicious(waited) && peer != m.Rank && m.left(peer, byMPI, waited), ErrLeft)
}

// CheckAll is [Vigil.Check] for a wait that any rank may end. That includes this one,
// so it is in vain only if no goroutine is left that could make the call.
func (v *Vigil) CheckAll(m *Mesh, waited time.Duration) error {
	if !m.Suspicious(waited) || len(m.Peers) == 1 {
		return v.conclude(false, nil)
	}
	// Each round asks as many ranks as have answered before, so that a job of any size needs few.
	all := true
	for peer, end := v.gone, min(2*v.gone+2, len(m.Peers)); peer < end; peer++ {
		switch {
		case peer == m.Rank:
		case m.Seated(peer):
			all = all && m.Board.Left(m.Seat(peer))
		default:
			all = m.Reach(peer).Left() > 0 && all
		}
		if all {
			v.gone++
		}
	}
	return v.conclude(v.gone == len(m.Peers) && waited > straggling && m.Alone(), ErrAllLeft)
}

// conclude believes a finding the second time, since a peer may have acted just before it left.
func (v *Vigil) conclude(left bool, err error) error {
	if left && v.sawLeft {
		return err
	}
	v.sawLeft = left
	return nil
}

// FlowBytes is the length from which the progress of a message counts for the communicator's other ranks, which may be waiting behind it.
const FlowBytes = 1 << 20

// Flow notes that such a message has moved.
func (m *Mesh) Flow() { m.pulse(time.Now().UnixNano()) }

// Flowed returns when that last happened on a rank of this node, or on one that they wait for.
func (m *Mesh) Flowed() time.Time {
	var at int64
	if m.Board != nil {
		at = m.Board.Flowed().Load()
	}
	if m.Line != nil {
		at = max(at, m.Line.Heard().UnixNano())
	}
	m.pulse(at)
	return time.Unix(0, at)
}

// pulse passes on the time of a flow, a few times within the patience of those who wait.
func (m *Mesh) pulse(at int64) {
	if before := m.pulsed.Load(); at-before < int64(m.Policy.Patience()/8) || !m.pulsed.CompareAndSwap(before, at) {
		return
	}
	if m.Board != nil && at > m.Board.Flowed().Load() {
		m.Board.Flowed().Store(at)
	}
	if m.Line != nil {
		_ = m.Line.Pulse(time.Unix(0, at)) // the transfers themselves report a fault of MPI
	}
}
