package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/bench/internal/analyze/fit"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/internal/plan/catalog"
	"github.com/tutti-hpc/tutti/internal/plan/record"
	"github.com/tutti-hpc/tutti/internal/units"
	"github.com/tutti-hpc/tutti/plan"
)

// findJumps returns the jumps of the first placement that the second does not contradict.
func (c *curve) findJumps() []fit.Jump {
	jumps := fit.Jumps(fitPoints(c.points()))
	if _, collapses := c.summit(); !collapses {
		jumps = append(jumps, fit.Cliffs(fitPoints(c.points()))...)
	}
	jumps = append(jumps, c.jumpsOnLimits()...)
	slices.SortStableFunc(jumps, func(a, b fit.Jump) int { return cmp.Compare(a.After.Bytes, b.After.Bytes) })
	jumps = slices.CompactFunc(jumps, func(a, b fit.Jump) bool { return a.After.Bytes == b.After.Bytes })
	return slices.DeleteFunc(jumps, func(j fit.Jump) bool {
		for _, other := range c.placements[1:] {
			before, after := pointAt(other, j.Before.Bytes), pointAt(other, j.After.Bytes)
			if before.Time > 0 && after.Time > 0 && (after.Time-before.Time)/j.Step < 0.5 {
				return true
			}
		}
		return false
	})
}

// jumpsOnLimits looks just where an eager limit says that one should be. That takes less
// proof than to find a jump anywhere, and the fastest samples give it even on a busy machine.
func (c *curve) jumpsOnLimits() []fit.Jump {
	if len(c.limits()) == 0 {
		return nil
	}
	points := c.points()
	fastest := lo.Map(points, func(p point, _ int) fit.Point {
		if p.Min > 0 {
			p.Time = p.Min
		}
		return fit.Point{Bytes: float64(p.Bytes), Time: p.Time}
	})
	var jumps []fit.Jump
	medians := fitPoints(points)
	for i := range points {
		if j, ok := fit.JumpAt(fastest, i); ok {
			if usual, ok := fit.JumpAt(medians, i); ok && usual.After.Time < 2*j.After.Time {
				j = usual
			}
			if _, _, onLimit := c.limitBetween(points[i-1], points[i]); onLimit {
				jumps = append(jumps, j)
			}
		}
	}
	return jumps
}

// pointAt returns noPoint if there is none at the size.
func pointAt(points []point, bytes float64) point {
	if i := slices.IndexFunc(points, func(p point) bool { return float64(p.Bytes) == bytes }); i >= 0 {
		return points[i]
	}
	return noPoint
}

func (e *examiner) jumps(c *curve) {
	c.jumps = c.findJumps()
	for _, j := range c.jumps {
		before, after := pointAt(c.points(), j.Before.Bytes), pointAt(c.points(), j.After.Bytes)
		a, proof := c.whyJump(before, after, j.Step > 0)
		a.kind = "jump"
		if proof != "" {
			a.kind = "jump-explained"
		}
		if j.Before.Time != before.Time || j.After.Time != after.Time {
			proof = " in the fastest samples" + proof
		}
		e.add(Note, a, c.says(after.Line, "from %s at %s to %s at %s%s", micros(j.Before.Time), sizeOf(before), micros(j.After.Time), sizeOf(after), proof))
	}
}

// whyJump returns the likely cause, and the end of a sentence that proves it, if the run has proof.
func (c *curve) whyJump(before, after point, rises bool) (advice, string) {
	if was, is := c.choiceAt(before), c.choiceAt(after); was != is && was != "" && is != "" {
		return advice{
				title: "A jump where NCCL changes its algorithm or protocol",
				next:  "sweep NCCL_ALGO=Ring and Tree, and NCCL_PROTO=LL and Simple, to see whether it changes at the best size",
			},
			", as " + was + " gives way to " + is
	}
	if was, is := before.Ran+" "+before.Transport, after.Ran+" "+after.Transport; was != is && after.Tool == "" && !after.IsVendor() {
		return advice{
			title: "A jump where Tutti changes its algorithm",
			next:  "mpibench tune finds the best sizes for this machine",
		}, ", as " + was + " gives way to " + is
	}
	if limit, message, ok := c.limitBetween(before, after); ok && rises {
		return advice{
			title: fmt.Sprintf("A jump on the MPI library's eager limit of %s", units.Size(limit.Bytes)),
			causes: []string{
				"a message that with its header is over " + limit.Name + " is sent by another protocol, which waits for the receiver",
			},
			next: "set " + variableOf(limit) + " to another size: the jump moves with it",
		}, ", where " + message + " reaches " + limit.Name
	}
	return c.guessJump(after), ""
}

func (c *curve) guessJump(after point) advice {
	a := advice{
		title:  "A jump, probably a change of protocol or algorithm",
		causes: []string{"the library goes from eager to rendezvous sends, or to another algorithm"},
	}
	if after.Bytes >= largeBytes {
		a.causes = append(a.causes, "the data outgrows a cache")
	}
	switch limits := c.limits(); {
	case after.Algorithm == result.NCCL:
		a.causes, a.next = nil, "NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,ENV,TUNING logs the choice at each size; diagnose that log"
	case !c.sendsByMPI(after):
		a.title, a.causes = "A jump in shared memory", []string{"Tutti passes longer messages in another way, or the data outgrows a cache"}
	case c.sendsInPieces(after):
		a.title = "A jump, probably where Tutti stops cutting messages into eager pieces"
		a.causes = []string{"it sends short messages in pieces under Open MPI's eager limit, and long ones whole"}
		a.next = "mpibench tune finds the best size for this machine"
	case c.launch == nil:
		a.next = "mpibench records the library's eager limits: measure with it and --out, and diagnose that"
	case len(limits) > 0:
		a.title = "A jump that is on none of the MPI library's eager limits"
		a.causes = []string{"the library changes its algorithm or its way of copying, or the data outgrows a cache"}
	default:
		a.causes = append(a.causes, "UCX and libfabric keep such limits of their own, which MPI does not show")
		a.next = "with UCX, set UCX_RNDV_THRESH to some size: if the jump moves there, that is the cause"
	}
	return a
}

func (c *curve) sendsByMPI(p point) bool {
	return p.Algorithm != result.NCCL && (p.IsVendor() || p.Transport == "p2p" || c.Nodes > 1)
}

// sendsInPieces reports whether the point is Tutti's over Open MPI's shared memory, whose eager limit it keeps short messages under.
func (c *curve) sendsInPieces(p point) bool {
	return !p.IsVendor() && c.Nodes == 1 && strings.HasPrefix(c.library(), "Open MPI")
}

// meets reports whether the messages of a point pass whole through the transport that has the limit.
func (c *curve) meets(limit result.EagerLimit, p point) bool {
	switch {
	case !c.sendsByMPI(p):
		return false
	case limit.Network:
		return c.Nodes > 1 || c.launch.Nodes == 1
	}
	return p.IsVendor() || p.Transport == "p2p" && !strings.HasPrefix(limit.Name, "btl_")
}

// limits returns the eager limits that were in force.
func (r *run) limits() []result.EagerLimit {
	var limits []result.EagerLimit
	if r.launch != nil {
		limits = lo.Filter(r.launch.Eager, func(l result.EagerLimit, _ int) bool { return l.BypassedBy == "" })
	}
	if value, ok := r.setting("UCX_RNDV_THRESH"); ok && len(limits) == 0 {
		if bytes, err := units.ParseSize(value); err == nil {
			limits = append(limits, result.EagerLimit{Name: "UCX_RNDV_THRESH", Bytes: bytes})
		}
	}
	return limits
}

func variableOf(limit result.EagerLimit) string {
	if strings.HasPrefix(limit.Name, "btl_") {
		return "OMPI_MCA_" + limit.Name
	}
	return limit.Name
}

// limitBetween returns the limit that a message is under at one point and over at the next, and names the message.
func (c *curve) limitBetween(before, after point) (result.EagerLimit, string, bool) {
	const header = 64 // more than any library's
	was, _ := c.messages(before)
	is, known := c.messages(after)
	for _, limit := range lo.Filter(c.limits(), func(l result.EagerLimit, _ int) bool { return c.meets(l, after) }) {
		for i := range min(len(was), len(is)) {
			if was[i] < limit.Bytes && is[i]+header > limit.Bytes {
				if known || i == 0 {
					return limit, "a message of " + units.Size(is[i]), true
				}
				return limit, "a part of " + units.Size(is[i]) + ", as the library's algorithms send,", true
			}
		}
	}
	return result.EagerLimit{}, "", false
}

// messages returns the sizes of what rank 0 sends and receives at a point. They are known for Tutti's
// algorithms. A library's may send a block, or of a vector also a half or a rank's part.
func (c *curve) messages(p point) (sizes []int64, known bool) {
	const mostRanks = 4096
	if alg, err := catalog.Find(plan.Collective(c.Collective), p.Ran); err == nil && !p.IsVendor() && !catalog.NodeAware(alg) && c.Ranks <= mostRanks {
		// Elements of one byte divide more finely, by a few bytes that do not matter here.
		call := record.Call{Collective: plan.Collective(c.Collective), Size: c.Ranks, Count: int(p.BlockBytes), Root: max(c.Root, 0)}
		if recorded, err := record.Plan(alg, call); err == nil {
			for _, op := range slices.Concat(recorded.Steps...) {
				if op.Communicates() {
					sizes = append(sizes, int64(op.Len()))
				}
			}
			return sizes, true
		}
	}
	sizes = []int64{p.BlockBytes}
	if c.is("allreduce", "reduce", "broadcast") && c.Ranks > 0 {
		sizes = append(sizes, p.Bytes/2, p.Bytes/int64(c.Ranks))
	}
	return sizes, false
}
