package diagnose

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/bench/internal/result"
)

// scaling compares the curves that differ only in their ranks. Bus bandwidth is made to stay level as ranks are added.
func (e *examiner) scaling(curves []*curve) {
	// A named algorithm scales as its cost says, so it is judged only where nothing else ran.
	curves = lo.Filter(curves, func(c *curve, _ int) bool {
		return c.Ranks > 1 && (c.isChosen() || !slices.ContainsFunc(c.curves, (*curve).isChosen))
	})
	type job struct{ ranks, nodes int }
	for _, family := range lo.PartitionBy(curves, func(c *curve) benchmark {
		b := c.benchmark()
		b.Ranks, b.Nodes, b.Groups = 0, 0, 0
		return b
	}) {
		steps := lo.Map(lo.PartitionBy(family, func(c *curve) job { return job{c.Ranks, c.Nodes} }), func(curves []*curve, _ int) *curve { return median(curves) })
		slices.SortStableFunc(steps, func(a, b *curve) int { return cmp.Compare(a.Ranks, b.Ranks) })
		e.bandwidthScaling(steps)
		e.latencyScaling(steps)
	}
}

// isChosen reports whether a library picked the algorithm.
func (c *curve) isChosen() bool {
	return slices.Contains([]string{result.Auto, result.MPI, result.NCCL}, c.rows[0].Algorithm)
}

// median returns the curve with the median bandwidth, so that one slow node does not pass for poor scaling.
func median(curves []*curve) *curve {
	return slices.SortedStableFunc(slices.Values(curves), func(a, b *curve) int { return cmp.Compare(a.large.rate(), b.large.rate()) })[len(curves)/2]
}

// worstPair returns the curves, the first with fewer ranks, whose excess is largest. They are nil unless it is over 1.
func worstPair(steps []*curve, excess func(few, many *curve) float64) (few, many *curve) {
	worst := 1.0
	for i, b := range steps {
		for _, a := range steps[:i] {
			if x := excess(a, b); a.Ranks < b.Ranks && x > worst {
				few, many, worst = a, b, x
			}
		}
	}
	return few, many
}

// bandwidthAt is the best bus bandwidth at a size of at most bytes, give or take rounding.
func (c *curve) bandwidthAt(bytes int64) float64 {
	best := 0.0
	for _, p := range c.points() {
		if size := float64(p.Bytes) / float64(bytes); size > 0.2 && size < 1.1 && p.BusBW > best {
			best = p.BusBW
		}
	}
	return best
}

// held is the bandwidth of few that many should hold on to, or 0 if the two cannot be compared.
func held(few, many *curve) float64 {
	if !few.hasBandwidth() || !many.hasBandwidth() {
		return 0
	}
	return few.bandwidthAt(many.last().Bytes)
}

// keeps is the share of its bus bandwidth that a healthy machine keeps from few ranks to many. It is 0 if nothing says.
func keeps(few, many *curve) float64 {
	switch {
	case few.Nodes == 1 && many.Nodes > 1:
		if many.ceiling.gbs > 0 && many.ceiling.peak.Class != "" {
			return 0 // its own link has judged it
		}
		return 0.25 / max(many.crossing(), many.sharing())
	case few.Nodes > 1 && many.Nodes > 1 && few.ranksPerNode() > many.ranksPerNode():
		return 0
	case few.Nodes == 2 && many.Nodes > 2 && few.ranksPerNode() > 1 && few.is("allreduce"):
		return 0.5 // between two nodes a tree sends half of what a ring does
	}
	return lowShare * few.crossing() / many.crossing()
}

func (e *examiner) bandwidthScaling(steps []*curve) {
	few, many := worstPair(steps, func(few, many *curve) float64 { return held(few, many) * keeps(few, many) / many.potential() })
	if few == nil {
		return
	}
	level, a := Slow, advice{
		kind:  "scaling",
		title: "Poor scaling: the bandwidth falls as ranks are added",
		causes: []string{
			"the larger job crosses more switches, whose uplinks are shared or unevenly routed",
			"it takes in a slow node",
		},
		next: "run pairs of its nodes and diagnose them together",
	}
	kept := many.large.BusBW / held(few, many)
	switch {
	case few.Nodes == 1 && many.Nodes > 1:
		a.title = "Poor scaling: across nodes the bandwidth is far below that within one"
		a.causes, a.next = append([]string{"the network is that much slower"}, many.whyLow().causes...), "name the network with --peak, to see whether it is full"
	case many.onGPU() && many.Nodes == 1:
		a.causes, a.next = []string{"the added GPUs are joined by PCIe or across sockets", "one of them is slow"}, "check "+many.topology()
	case !many.onGPU() && (many.Nodes == 0 || many.ranksPerNode() > few.ranksPerNode()):
		a.causes, a.next = []string{"the ranks of a node share its memory and its adapter"}, "keep the ranks on each node the same, and add nodes"
		if kept*float64(many.Ranks)/float64(few.Ranks) >= 1 {
			level, a.title = Note, "Scaling: each rank gets less bandwidth as ranks are added, though their sum holds"
		}
	case many.usesNCCL():
		a.next += "; try NCCL_IB_QPS_PER_CONNECTION=4"
	}
	if !many.isChosen() {
		a.causes = slices.Insert(a.causes, 0, "the algorithm's own cost, which mpibench explain shows")
	}
	e.add(level, a, many.says(many.large.Line, "%s is %s of the %s of %s in %s",
		gbs(many.large.BusBW), percent(kept), gbs(held(few, many)), layout(few.Ranks, few.Nodes), few.path))
}

// grows is the most that the latency of a healthy machine grows by from few ranks to many.
func grows(few, many *curve) float64 {
	peers := float64(many.Ranks-1) / float64(few.Ranks-1)
	if few.is("allreduce", "barrier") && few.isChosen() {
		peers = min(peers, 2*math.Log2(float64(many.Ranks))/math.Log2(float64(few.Ranks)))
	}
	if many.Nodes == 0 {
		peers *= 4 // the job may have left its node
	}
	return latencyMargin * max(peers, 2)
}

func (e *examiner) latencyScaling(steps []*curve) {
	few, many := worstPair(steps, func(few, many *curve) float64 {
		// The first step off a node costs much more than any other.
		if few.small.Time == 0 || (few.Nodes > 1) != (many.Nodes > 1) || many.small.Time < pairLatency {
			return 0
		}
		return many.small.Time / few.small.Time / grows(few, many)
	})
	if few != nil {
		e.add(Slow, advice{
			kind:  "scaling",
			title: "Poor scaling: the latency grows faster than the ranks explain",
			causes: []string{
				"ranks share a core, or one node is disturbed and all wait for it",
				"an algorithm that does not suit so many ranks",
			},
			next: many.binding() + ", and unset any variable that forces an algorithm",
		}, many.says(many.small.Line, "%s is %s the %s of %s in %s",
			micros(many.small.Time), times(many.small.Time/few.small.Time), micros(few.small.Time), layout(few.Ranks, few.Nodes), few.path))
	}
}
