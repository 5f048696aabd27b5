package unbuffered

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/measure/useralgo/sourceline"
	"github.com/tutti-hpc/tutti/internal/mail"
	"github.com/tutti-hpc/tutti/internal/plan/prove"
)

// action says what t does, as in "send to 1", with noun before the number.
func (t *transfer) action(noun string) string {
	switch {
	case t.verb == sending:
		return fmt.Sprintf("send to %s%d", noun, t.Peer)
	case t.Peer == mail.AnyRank:
		return "receive from any rank"
	}
	return fmt.Sprintf("receive from %s%d", noun, t.Peer)
}

// notes says where the transfers were started, once for each line.
func notes(transfers ...*transfer) (all []string) {
	var lines []string
	for _, t := range transfers {
		if line := t.stack.Line(); line != "" && !slices.Contains(lines, line) {
			lines, all = append(lines, line), append(all, fmt.Sprintf("rank %d's call to %s is at %s", t.rank.id, t.action("rank "), line))
		}
	}
	return all
}

// blocker returns a transfer that holds the rank up, or nil.
func (r *rank) blocker() *transfer {
	var polled *transfer
	for _, t := range slices.Concat(r.open, r.posted) {
		if !t.matched && t.waiters > 0 {
			return t
		}
		if !t.matched && polled == nil {
			polled = t
		}
	}
	return polled
}

// explainWait says why ranks that all wait or have returned cannot go on.
func (n *network) explainWait() *prove.Finding {
	var chain []*transfer
	t := n.ranks[slices.IndexFunc(n.ranks, func(r *rank) bool { return !r.ended })].blocker()
	for !slices.Contains(chain, t) {
		if f := n.explainTags(t); f != nil {
			return f
		}
		switch {
		case t.Peer == mail.AnyRank:
			return unmatched(t, "rank %d waits to receive from any rank, but none sends to it", t.rank.id)
		case n.ranks[t.Peer].ended && t.verb == sending:
			return n.explainLeftover(t)
		case n.ranks[t.Peer].ended:
			return unmatched(t, "rank %d waits to %s, which has finished", t.rank.id, t.action("rank "))
		}
		chain, t = append(chain, t), n.ranks[t.Peer].blocker()
	}
	chain = chain[slices.Index(chain, t):]
	waits := make([]string, len(chain))
	for i, t := range chain {
		waits[i] = fmt.Sprintf("%d waits to %s", t.rank.id, t.action(""))
	}
	f := &prove.Finding{Kind: prove.Deadlock, Rank: t.rank.id, Text: "deadlock: " + strings.Join(waits, ", "), Notes: notes(chain...)}
	if len(chain) == 1 {
		f.Notes = append(f.Notes, "a rank that waits for itself waits for ever; use copy for its own data")
	}
	return f
}

// explainTags finds a send and a receive on t's way that would match but for their tags.
func (n *network) explainTags(t *transfer) *prove.Finding {
	to := t.rank
	if t.verb == sending {
		to = n.ranks[t.Peer]
	}
	for _, send := range to.inbox {
		for _, receive := range to.posted {
			if (send == t || receive == t) && (receive.Peer == mail.AnyRank || receive.Peer == send.rank.id) {
				f := unmatched(receive, "rank %d sends to rank %d with tag %d, but rank %[2]d waits for tag %[4]d", send.rank.id, to.id, send.Tag, receive.Tag)
				f.Notes = notes(send, receive)
				return f
			}
		}
	}
	return nil
}

func (n *network) explainLeftover(send *transfer) *prove.Finding {
	return unmatched(send, "rank %d sends a message to rank %d, which finishes without receiving it", send.rank.id, send.Peer)
}

func unmatched(t *transfer, format string, args ...any) *prove.Finding {
	return &prove.Finding{Kind: prove.Unmatched, Rank: t.rank.id, Text: fmt.Sprintf(format, args...), Notes: sourceline.At(t.stack.Line())}
}

// explainSilence describes a run in which some goroutine is busy, and nothing happens.
func (n *network) explainSilence(excess string) *prove.Finding {
	i := slices.IndexFunc(n.ranks, (*rank).isActive)
	if i < 0 {
		i = slices.IndexFunc(n.ranks, func(r *rank) bool { return !r.ended })
	}
	f := &prove.Finding{Kind: prove.Endless, Rank: i, Notes: sourceline.At(sourceline.Busy()),
		Text: fmt.Sprintf("rank %d has neither returned nor sent or received %s; does a loop never end?", i, excess)}
	if t := n.ranks[i].blocker(); t != nil {
		f.Notes = append(f.Notes, fmt.Sprintf("it has begun to %s, in vain", t.action("rank ")))
	}
	return f
}
