package mesh

import (
	"fmt"
	"time"

	"github.com/tutti-hpc/tutti/internal/fault"
	"github.com/tutti-hpc/tutti/internal/transport/stall"
)

// The ends of a wait for ranks that will never act.
var (
	ErrLeft    = fmt.Errorf("%w: that rank has returned, or has freed the communicator", fault.ErrDeadlock)
	ErrAllLeft = fmt.Errorf("%w: every other rank has returned, or has freed the communicator", fault.ErrDeadlock)
)

const (
	// askAfter lets most waits end without a question, and the failure of a rank that has left arrive first, since that says more.
	askAfter = 50 * time.Millisecond
	// straggling is how long after the news of its leaving a rank's last bytes may come through the network.
	straggling = 2 * time.Second
)

// A Vigil finds out, for one wait, whether the peers have left. Its zero value is ready.
type Vigil struct {
	sawLeft bool
	gone    int // ranks, from the next one on, that are known to have left
}

// Suspicious reports whether a wait is so long that it pays to ask why.
func (m *Mesh) Suspicious(waited time.Duration) bool {
	return waited > min(askAfter, m.Policy.Patience()/4)
}

// left reports whether a peer has left, and all that it has sent before is here.
func (m *Mesh) left(peer int, byNetwork bool, waited time.Duration) bool {
	if byNetwork {
		return min(m.Net.Left(peer), waited) > straggling
	}
	return m.Board.Left(m.Seat(peer))
}

// Check returns [ErrLeft] if the wait is for a peer that will never act. Between two calls the waiter must poll.
func (v *Vigil) Check(m *Mesh, peer int, byNetwork bool, waited time.Duration) error {
	return v.conclude(m.Suspicious(waited) && peer != m.Rank && m.left(peer, byNetwork, waited), ErrLeft)
}

// CheckAll is [Vigil.Check] for a wait that any rank may end. That includes this one,
// so it is in vain only if no goroutine is left that could make the call.
func (v *Vigil) CheckAll(m *Mesh, waited time.Duration) error {
	if !m.Suspicious(waited) || len(m.Peers) == 1 {
		return v.conclude(false, nil)
	}
	// A rank asks the next few, so that it also hears if they fail, and then as many more as have left. A job of any size needs few rounds.
	all := true
	for i, end := v.gone, min(max(2*v.gone, 256), len(m.Peers)-1); i < end; i++ {
		peer := (m.Rank + 1 + i) % len(m.Peers)
		if m.Seated(peer) {
			all = all && m.Board.Left(m.Seat(peer))
		} else {
			all = m.Net.Left(peer) > 0 && all
		}
		if all {
			v.gone++
		}
	}
	return v.conclude(v.gone == len(m.Peers)-1 && waited > straggling && m.Alone(), ErrAllLeft)
}

// conclude believes a finding the second time, since a peer may have acted just before it left.
func (v *Vigil) conclude(left bool, err error) error {
	if left && v.sawLeft {
		return err
	}
	v.sawLeft = left
	return nil
}

// FlowBytes is the length from which the progress of a message counts for other ranks, which may be waiting behind it.
const FlowBytes = 1 << 20

// Flow notes that such a message has moved.
func (m *Mesh) Flow() {
	if now := time.Now(); m.Pulse(now) {
		m.Spread(now)
	}
}

// Flowed returns when that last happened on a rank of this node, or on one that they wait for.
func (m *Mesh) Flowed() time.Time {
	var at int64
	if m.Board != nil {
		at = m.Board.Flowed().Load()
	}
	if m.Net != nil {
		at = max(at, m.Net.Heard().UnixNano())
	}
	m.Pulse(time.Unix(0, at))
	return time.Unix(0, at)
}

// Pulse passes on the time of a flow, a few times within the patience of those who wait, and reports whether it has.
func (m *Mesh) Pulse(flowed time.Time) bool {
	at := flowed.UnixNano()
	if before := m.pulsed.Load(); at-before < int64(m.Policy.Patience()/8) || !m.pulsed.CompareAndSwap(before, at) {
		return false
	}
	if m.Board != nil && at > m.Board.Flowed().Load() {
		m.Board.Flowed().Store(at)
	}
	if m.Net != nil {
		m.Net.Pulse(flowed)
	}
	return true
}

// NewWaiter returns one for a wait for the peers.
func (m *Mesh) NewWaiter(subject stall.Subject, flowed func() time.Time) stall.Waiter {
	return stall.Waiter{Policy: m.Policy, Subject: subject, Flowed: flowed, Bell: m.Bell}
}
