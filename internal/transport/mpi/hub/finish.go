package hub

import (
	"maps"
	"slices"

	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

// Finish closes all lines, and returns once every rank has called it and no message is under way
// any more: some libraries cannot end before that. It calls idle while it waits. stray is a rank
// of the job that has sent this one a collective's message which nothing took, or -1.
func (h *Hub) Finish(idle func() error) (stray int, err error) {
	h.mu.Lock()
	for _, l := range h.lines {
		l.close()
	}
	h.mu.Unlock()
	turn := func() error {
		if err := h.drain(); err != nil {
			return err
		}
		return idle()
	}
	if err := h.quiet(turn, func() int { return len(h.closing) }); err != nil {
		return -1, err
	}
	// Ranks count at different moments, so a balance proves something only if the next tally is the same.
	for before := (mpi.Totals{Sent: -1}); ; {
		now, err := h.root.Tally(turn)
		if err != nil {
			return -1, err
		}
		if now == before && now.Sent == now.Received {
			break
		}
		before = now
	}
	h.closeInbox()
	if err := h.quiet(turn, func() int { return len(h.loads) }); err != nil {
		return -1, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.strays) == 0 {
		return -1, nil
	}
	return int(slices.Min(slices.Collect(maps.Values(h.strays)))), nil
}

func (h *Hub) closeInbox() {
	h.mu.Lock()
	defer h.mu.Unlock()
	last := &load{memory: h.inbox.memory}
	last.takeOver(h.inbox.messages)
	h.loads, h.ended = append(h.loads, last), true
}

// drain takes in whatever has arrived.
func (h *Hub) drain() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for {
		if err := h.poll(); err != nil {
			return err
		}
		e, found, err := h.root.Probe(mpi.Any, mpi.Any)
		if found && e.Tag != noticeTag {
			err = h.discard(e)
		}
		if !found || err != nil {
			return err
		}
	}
}

// quiet takes turns until there is no more of something, which it counts under the lock.
func (h *Hub) quiet(turn func() error, count func() int) error {
	for {
		h.mu.Lock()
		n := count()
		h.mu.Unlock()
		if n == 0 {
			return nil
		}
		if err := turn(); err != nil {
			return err
		}
	}
}
