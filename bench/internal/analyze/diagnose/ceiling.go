package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/tutti-hpc/tutti/bench/internal/analyze/interconnect"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/nccldebug"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/internal/units"
)

// A ceiling is the bus bandwidth that a peak allows one curve. Its gbs is 0 if no peak applies.
type ceiling struct {
	peak interconnect.Peak
	gbs  float64
	// assumed says that the peak is taken from the GPU's name.
	assumed bool
	// basis says how gbs follows from the peak, where it is not the peak itself.
	basis string
	// sharing is how many times the bus bandwidth may cross the link, where ranks
	// share it and the algorithm is not known. It is 1 where gbs is exact.
	sharing float64
}

func (c ceiling) String() string {
	if c.peak.Class == "" {
		return "the peak of " + gbs(c.gbs)
	}
	text := c.peak.Name
	if c.assumed {
		text += ", assumed from the GPU's name"
	}
	if c.basis != "" {
		text += ", " + c.basis
	}
	return fmt.Sprintf("%s (%s)", gbs(c.gbs), text)
}

// share is the bandwidth over the ceiling, or NaN.
func (c *curve) share() float64 {
	if c.ceiling.gbs == 0 || !c.hasBandwidth() || !c.isFair() {
		return math.NaN()
	}
	return c.large.BusBW / c.ceiling.gbs
}

func ceilingOf(c *curve, peaks interconnect.Peaks) ceiling {
	within := c.Nodes == 1 || c.Nodes == 0 && peaks.Across.GBs == 0
	var out ceiling
	switch link, ranks, known := interconnect.OfGPU(c.model); {
	case c.Nodes != 1 && peaks.Across.GBs > 0:
		out = c.acrossNodes(peaks.Across)
	case within && c.onGPU() && peaks.Within.GBs > 0:
		out = c.withinNode(peaks.Within)
	case peaks.Figure.GBs > 0:
		out = ceiling{peak: peaks.Figure, gbs: peaks.Figure.GBs, sharing: c.sharing()}
	case c.Nodes == 1 && known && c.Ranks >= ranks && c.usesNCCL() && c.is("allreduce", "allgather", "reduce_scatter", "alltoall", "broadcast", "reduce"):
		out = c.withinNode(interconnect.Peak{Link: link})
		out.assumed = true
	}
	if hasAny(c.Collective, "bidir", "biband") {
		out.gbs, out.basis = 2*out.gbs, "both ways"
	}
	return out
}

func (c *curve) withinNode(peak interconnect.Peak) ceiling {
	count := max(peak.Count, 1)
	if peak.Count == 0 && peak.Peers > 0 && !c.isPairwise() {
		count = max(1, min(peak.Peers, c.Ranks-1))
	}
	out := ceiling{peak: peak, gbs: peak.GBs * float64(count), sharing: 1}
	if count > 1 {
		out.basis = units.Count(count, "link")
	}
	return out
}

// acrossNodes takes a rank to drive one port at most, and the groups of a node to share them evenly.
func (c *curve) acrossNodes(peak interconnect.Peak) ceiling {
	groups := 1
	if c.Group == result.Inter {
		groups = max(c.Groups, 1)
	}
	ports := cmp.Or(peak.Count, c.adapters(), 1)
	if local := c.ranksPerNode(); c.isPairwise() || c.is("gather", "scatter") {
		ports = min(ports, groups)
	} else if local > 0 {
		ports = min(ports, local*groups)
	}
	out := ceiling{peak: peak, gbs: peak.GBs * float64(ports) / float64(groups), basis: units.Count(ports, "port"), sharing: c.sharing()}
	if groups > 1 {
		out.basis += fmt.Sprintf(" for %d groups", groups)
	}
	if c.is("alltoall") && c.ranksPerNode() > 1 {
		out.gbs, out.sharing = out.gbs/c.crossing(), 1
		out.basis += fmt.Sprintf(" for %d ranks", c.ranksPerNode())
	}
	return out
}

// adapters is the fewest ports that NCCL found on a node, or 0.
func (r *run) adapters() int {
	var counts []int
	for _, f := range r.facts.Of(nccldebug.Adapters) {
		if n, err := strconv.Atoi(f.Value); err == nil {
			counts = append(counts, n)
		}
	}
	if len(counts) == 0 {
		return 0
	}
	return slices.Min(counts)
}

// crossing is what leaves a node for each byte of bus bandwidth. A ring leaves it once, but in an alltoall each of its ranks does.
func (c *curve) crossing() float64 {
	local := float64(c.ranksPerNode())
	if !c.is("alltoall") || c.Nodes < 2 || c.Ranks <= c.Nodes {
		return 1
	}
	return local * (float64(c.Ranks) - local) / float64(c.Ranks-1)
}

// sharing is the most that can leave a node for each byte of bus bandwidth.
func (c *curve) sharing() float64 {
	switch {
	case c.Nodes == 1 || c.isPairwise() || c.onGPU() && c.Nodes == 0:
		return 1
	case c.Ranks == 0:
		return math.Inf(1)
	case c.Nodes == 0:
		return max(1, float64(c.Ranks)/2)
	case c.onGPU() || c.is("alltoall"):
		return c.crossing()
	}
	return float64(c.ranksPerNode())
}

// class is the kind of link that the curve used. Where that is not known, it is the one that allows the most latency.
func (c *curve) class() interconnect.Class {
	_, _, linked := interconnect.OfGPU(c.model)
	switch peak := c.ceiling.peak; {
	case peak.Class != "":
		return peak.Class
	case c.Nodes != 1 || !c.onGPU():
		return interconnect.Network
	case linked || peak.GBs > fastestPCIe || c.large.BusBW > fastestPCIe:
		return interconnect.GPU
	}
	return interconnect.PCIe
}

// fastestPCIe is in GB/s.
const fastestPCIe = 128
