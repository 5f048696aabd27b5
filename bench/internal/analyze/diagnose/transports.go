package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/bench/internal/analyze/interconnect"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/nccldebug"
	"github.com/tutti-hpc/tutti/internal/units"
)

// A clue is something in NCCL's account of a run that costs speed.
type clue struct {
	advice
	facts nccldebug.Facts
	// amiss says that it should not be so on this machine. Otherwise it may be all that the machine has.
	amiss bool
}

// transports adds the findings from the debug lines of a run, and returns them as causes.
func (e *examiner) transports(r *run, leaders []*curve) []advice {
	healthy := !r.starved && slices.ContainsFunc(leaders, func(c *curve) bool { return c.share() >= lowShare })
	var suspects []advice
	for _, c := range []clue{r.sockets(e.peaks.Across), r.noGPUDirect(), r.noPeerToPeer(), r.fewChannels(), r.unevenAdapters(), r.slowProtocol()} {
		if len(c.facts) == 0 {
			continue
		}
		level, text := Note, quote(c.facts[0].Text)
		if r.starved || c.amiss && !healthy {
			level = Slow
		}
		if hosts := hostsOf(c.facts); len(hosts) > 0 {
			text += " on " + some(hosts)
		}
		e.add(level, c.advice, r.at(c.facts[0].Line, "%s", text))
		suspects = append(suspects, c.advice)
	}
	forced := r.forced("NCCL_ALGO", "NCCL_PROTO", "NCCL_IB_DISABLE=1", "NCCL_P2P_DISABLE=1", "NCCL_MAX_NCHANNELS", "NCCL_MAX_CTAS")
	if len(forced) > 0 && len(suspects) == 0 {
		suspects = []advice{{title: "NCCL is held to " + dataset.And(forced), next: "unset that, and let NCCL choose"}}
	}
	if account := r.account(); account != "" {
		e.add(Note, advice{kind: "nccl-debug", title: "What NCCL says it used"}, r.at(r.facts[0].Line, "%s: %s", r.subject(), account))
	}
	return suspects
}

func hostsOf(facts nccldebug.Facts) []string {
	return lo.Compact(slices.Sorted(maps.Keys(lo.KeyBy(facts, func(f nccldebug.Fact) string { return f.Host }))))
}

// forced returns those of the settings that the run had. One without a value stands for any.
func (r *run) forced(settings ...string) []string {
	var found []string
	for _, s := range settings {
		name, want, exact := strings.Cut(s, "=")
		if value, ok := r.setting(name); ok && value != "" && (!exact || strings.EqualFold(value, want)) {
			found = append(found, name+"="+value)
		}
	}
	return found
}

// blame makes the settings the cause, if the run had any.
func (c clue) blame(forced []string) clue {
	if len(forced) > 0 {
		name, _, _ := strings.Cut(forced[0], "=")
		c.amiss, c.causes, c.next = true, []string{"the run had " + dataset.And(forced)}, "unset "+name
	}
	return c
}

// nodeCount is 0 if it is not known.
func (r *run) nodeCount() int {
	if r.table == nil {
		return 0
	}
	return max(r.table.Nodes, len(r.table.Hosts()))
}

func (r *run) hasLinkedGPUs() bool {
	_, _, ok := interconnect.OfGPU(r.model)
	return ok
}

// socketFacts are the lines that show data going by TCP. NCCL names a network on one node too, but does not use it.
func (r *run) socketFacts() nccldebug.Facts {
	if r.nodeCount() == 1 {
		return nil
	}
	facts := r.facts.Of(nccldebug.Route, nccldebug.Socket)
	if r.nodeCount() > 1 || len(r.facts.Of(nccldebug.Route, nccldebug.Net)) > 0 {
		facts = slices.Concat(facts, r.facts.Of(nccldebug.Network, "Socket"), r.facts.Of(nccldebug.Provider, "tcp", "sockets"))
	}
	return facts
}

func (r *run) sockets(network interconnect.Peak) clue {
	c := clue{facts: r.socketFacts(), amiss: !network.Sockets, advice: advice{
		kind:  "sockets",
		title: "NCCL uses TCP sockets, not InfiniBand, RoCE or EFA",
		causes: []string{
			"the RDMA devices or libibverbs are missing, as often in a container",
			"EFA and Slingshot need the aws-ofi-nccl plug-in",
			"the nodes have only plain Ethernet",
		},
		next: "see that ibstat shows an active port inside the job; NCCL_NET=IB, or the plug-in's name, makes this an error",
	}}
	why := strings.Join(lo.Map(r.facts.Of(nccldebug.NoRDMA), func(f nccldebug.Fact, _ int) string { return f.Text }), "\n")
	switch {
	case strings.Contains(why, "NET/OFI") || len(r.facts.Of(nccldebug.Provider)) > 0 || len(r.forced("FI_PROVIDER=efa")) > 0:
		c.amiss, c.causes = true, []string{"the aws-ofi-nccl plug-in did not load, or libfabric found no EFA or Slingshot device"}
		c.next = "see that fi_info lists the provider inside the job, and that the plug-in is on LD_LIBRARY_PATH"
	case strings.Contains(why, "libibverbs"):
		c.causes = []string{"NCCL says that it could not load libibverbs"}
	case strings.Contains(why, "No device found"):
		c.causes = append([]string{"NCCL found no RDMA device: it is down, not passed into the container, or left out by NCCL_IB_HCA"}, c.causes[1:]...)
	case network.Sockets:
		c.next = "without RDMA, try NCCL_SOCKET_NTHREADS=4 and NCCL_NSOCKS_PERTHREAD=4"
	}
	return c.blame(r.forced("NCCL_IB_DISABLE=1", "NCCL_NET=Socket", "NCCL_NET_PLUGIN=none"))
}

// noGPUDirect goes by the routes, since NCCL also says "disabled" of far adapters that it then does not use.
func (r *run) noGPUDirect() clue {
	if len(r.socketFacts()) > 0 || r.nodeCount() == 1 {
		return clue{}
	}
	direct := hostsOf(r.facts.Of(nccldebug.Route, nccldebug.NetDirect))
	facts := lo.Filter(r.facts.Of(nccldebug.Route, nccldebug.Net), func(f nccldebug.Fact, _ int) bool { return !slices.Contains(direct, f.Host) })
	if len(r.facts.Of(nccldebug.Route, nccldebug.NetDirect)) > 0 && len(direct) == 0 {
		return clue{}
	} else if len(facts) == 0 && len(direct) == 0 && r.nodeCount() > 1 {
		facts = r.facts.Of(nccldebug.NoDirect)
	}
	return clue{facts: facts, amiss: r.hasLinkedGPUs() || len(direct) > 0, advice: advice{
		kind:  "no-gpudirect",
		title: "No GPUDirect RDMA: data between nodes passes through host memory",
		causes: []string{
			"the driver has neither nvidia-peermem nor DMA-BUF",
			"the adapter is further from the GPU than NCCL_NET_GDR_LEVEL allows",
			"the machine does not support it",
		},
		next: "look for nvidia_peermem in lsmod, and check " + r.topology(),
	}}.blame(r.forced("NCCL_NET_GDR_LEVEL=LOC", "NCCL_NET_GDR_LEVEL=0"))
}

func (r *run) noPeerToPeer() clue {
	c := clue{facts: r.facts.Of(nccldebug.Route, nccldebug.SHM), amiss: r.hasLinkedGPUs(), advice: advice{
		kind:  "no-p2p",
		title: "GPUs talk through host shared memory (SHM), not peer-to-peer",
		causes: []string{
			"the GPUs have no direct path, as across sockets on PCIe",
			"each rank sees only its own GPU, or a link is down",
		},
		next: "check " + r.topology() + ", and let each rank see all GPUs of its node",
	}}
	if len(c.facts) == 0 && r.nodeCount() == 1 {
		c.facts = r.facts.Of(nccldebug.Route, nccldebug.Socket, nccldebug.Net, nccldebug.NetDirect)
		c.amiss, c.title = true, "GPUs of one node talk through the network, not peer-to-peer"
	}
	return c.blame(r.forced("NCCL_P2P_DISABLE=1", "NCCL_P2P_LEVEL=LOC", "NCCL_P2P_LEVEL=0", "NCCL_SHM_DISABLE=1"))
}

// fewChannels passes over the two or four that are usual on PCIe and with one adapter, unless the run is slow.
func (r *run) fewChannels() clue {
	const few = 4
	facts := r.facts.Of(nccldebug.Channels)
	if len(facts) == 0 || slices.ContainsFunc(facts, func(f nccldebug.Fact) bool { n, _ := strconv.Atoi(f.Value); return n > few }) {
		return clue{}
	}
	limits, local := r.forced("NCCL_MAX_NCHANNELS", "NCCL_MAX_CTAS", "NCCL_MAX_NRINGS"), 0
	if nodes := r.nodeCount(); nodes > 0 {
		local = r.table.Ranks / nodes
	}
	c := clue{facts: facts, amiss: r.hasLinkedGPUs() && local >= 4 && (r.nodeCount() == 1 || r.adapters() > 2), advice: advice{
		kind:  "few-channels",
		title: "Few channels: too few to fill a fast link",
		causes: []string{
			"NCCL found few paths, as in a container or virtual machine that hides the topology",
		},
		next: "compare NCCL_TOPO_DUMP_FILE=topo.xml with " + r.topology() + ", and try NCCL_MIN_CTAS=16",
	}}.blame(limits)
	// A slower transport gets fewer channels, and is the cause.
	explained := len(r.socketFacts()) > 0 || len(r.noPeerToPeer().facts) > 0
	if len(limits) == 0 && (explained || !c.amiss && !r.starved) {
		return clue{}
	}
	return c
}

func (r *run) unevenAdapters() clue {
	facts := r.facts.Of(nccldebug.Adapters)
	fewest := facts.Of(nccldebug.Adapters, strconv.Itoa(r.adapters()))
	if len(fewest) == len(facts) || r.nodeCount() < 2 {
		return clue{}
	}
	return clue{facts: fewest, amiss: true, advice: advice{
		kind:   "few-adapters",
		title:  "Some nodes have fewer network ports than others",
		causes: []string{"a port is down, or left out by NCCL_IB_HCA"},
		next:   "check ibstat on those nodes",
	}}
}

// slowProtocol finds LL at large sizes, half of whose bytes are flags.
func (r *run) slowProtocol() clue {
	facts := lo.Filter(r.facts.Of(nccldebug.Choice), func(f nccldebug.Fact, _ int) bool {
		return strings.HasSuffix(f.Value, "/LL") && f.Bytes >= 64*largeBytes
	})
	return clue{facts: facts, amiss: true, advice: advice{
		kind:   "protocol",
		title:  "The LL protocol at large sizes: half of what it sends is flags",
		causes: []string{"a tuner plug-in or nccl.conf asks for it"},
		next:   "run with NCCL_PROTO=Simple to compare",
	}}.blame(r.forced("NCCL_PROTO"))
}

// account sums up the debug lines in a sentence, or is empty.
func (r *run) account() string {
	values := func(kind nccldebug.Kind) string {
		return strings.Join(lo.Uniq(lo.Map(r.facts.Of(kind), func(f nccldebug.Fact, _ int) string { return f.Value })), ", ")
	}
	var parts []string
	if network := values(nccldebug.Network); network != "" && r.nodeCount() != 1 {
		parts = append(parts, "network "+dataset.Join(network, values(nccldebug.Provider)))
	}
	for _, part := range []struct{ format, value string }{
		{"routes %s", values(nccldebug.Route)}, {"channels %s", values(nccldebug.Channels)}, {"%s", r.choices()},
	} {
		if part.value != "" {
			parts = append(parts, fmt.Sprintf(part.format, part.value))
		}
	}
	return strings.Join(parts, "; ")
}

// choices lists the algorithms and protocols by size, like "Tree/LL from 8 B, Ring/Simple from 4 MiB".
func (r *run) choices() string {
	facts := r.facts.Of(nccldebug.Choice)
	slices.SortStableFunc(facts, func(a, b nccldebug.Fact) int { return cmp.Compare(a.Bytes, b.Bytes) })
	facts = slices.CompactFunc(facts, func(a, b nccldebug.Fact) bool { return a.Value == b.Value })
	const most = 8
	return strings.Join(lo.Map(facts[:min(len(facts), most)], func(f nccldebug.Fact, _ int) string { return f.Value + " from " + units.Size(f.Bytes) }), ", ")
}

// choiceAt is the algorithm and protocol that NCCL used at a point, or empty.
func (c *curve) choiceAt(p point) string {
	if p.Tool != "" && strings.Contains(p.Ran, "/") {
		return p.Ran
	}
	for _, f := range c.facts {
		if f.Kind == nccldebug.Choice && (f.Call == "" && f.Bytes == p.Bytes || f.Call != "" && f.Bytes == p.BlockBytes) {
			return f.Value
		}
	}
	return ""
}
