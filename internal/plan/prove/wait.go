package prove

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/internal/plan/form"
)

// Hidden ends the text of a deadlock that buffered sends would not have.
const Hidden = "MPI hides this until messages outgrow its buffers"

// explainWait says why a machine that has settled has not finished, if so.
func (m *machine) explainWait() *Finding {
	id := m.firstWaiting()
	if id < 0 {
		return nil
	}
	var (
		chain []int
		waits []string
	)
	for !slices.Contains(chain, id) {
		verb, peer := m.waitsFor(id)
		if m.finished(peer) {
			return found(Unmatched, id, "rank %d waits in step %d to %s rank %d, which has finished",
				id, m.ranks[id].step+1, verb, peer)
		}
		chain, waits = append(chain, id), append(waits, fmt.Sprintf("%d waits to %s %d", id, verb, peer))
		id = peer
	}
	f := found(Deadlock, id, "deadlock: %s", strings.Join(waits[slices.Index(chain, id):], ", "))

	m.buffered = true
	if f.Hidden = m.settle() == nil && m.firstWaiting() < 0; f.Hidden {
		f.Text += "; " + Hidden
	}
	return f
}

func (m *machine) firstWaiting() int {
	for id := range m.ranks {
		if !m.finished(id) {
			return id
		}
	}
	return -1
}

// waitsFor returns what holds up a rank that has not finished.
func (m *machine) waitsFor(id int) (verb string, peer int) {
	step := m.current(id)
	if op := m.ranks[id].op; op < len(step) {
		return "receive from", step[op].Peer
	}
	i := slices.IndexFunc(step, func(op form.Op) bool { return op.Kind == form.Send && m.next(id, op.Peer) != nil })
	return "send to", step[i].Peer
}
