package main

import "strings"

// lowestAllowed is the least speed-up of auto at any one size, in the cases that have a floor.
const lowestAllowed = 0.85

// A trial is one command of mpibench, launched several times.
type trial struct {
	label    string // what sets it apart, beyond its library and ranks
	launcher string
	ranks    int
	// hosts, if not nil, runs it on two hosts with these options for mpirun.
	hosts []string
	env   []string
	args  string
	// targets holds the least speed-up for each collective that has one.
	targets map[string]float64
	floor   float64
}

const autoOnly = "--algo auto,mpi "

// everySecond labels the trials that have so many contenders that their sizes grow fourfold.
const everySecond = "every second size"

func both(allreduce, alltoall float64) map[string]float64 {
	return map[string]float64{"allreduce": allreduce, "alltoall": alltoall}
}

func (b *bench) callByCall() []trial {
	const args = autoOnly + "--timing call"
	return []trial{
		{launcher: b.openMPI, ranks: 2, args: args, targets: both(1.4, 1.25), floor: lowestAllowed},
		{launcher: b.mpich, ranks: 2, args: args, targets: both(1.4, 1.25), floor: lowestAllowed},
	}
}

func (b *bench) pointToPoint() []trial {
	return []trial{{launcher: b.openMPI, ranks: 2, env: []string{"TUTTI_TRANSPORT=p2p"}, args: autoOnly, targets: both(1.1, 0.95), floor: lowestAllowed}}
}

func (b *bench) named() []trial {
	const args = "--algo naive,recdoubling,ring,rabenseifner,pairwise,scattered,bruck,mpi -f 4 --time-budget 200ms"
	return []trial{{label: everySecond, launcher: b.openMPI, ranks: 2, args: args}, {label: everySecond, launcher: b.openMPI, ranks: 8, args: args}}
}

func (b *bench) otherCollectives() []trial {
	const (
		unrooted = "allgather,reduce_scatter,alltoallv,allgatherv,reduce_scatterv,scan,exscan,barrier,sendrecv"
		rooted   = "broadcast,reduce,gather,gatherv,scatter,scatterv"
	)
	var trials []trial
	for _, ranks := range []int{2, 8} {
		targets := map[string]float64{}
		for name := range strings.SplitSeq(unrooted+","+rooted, ",") {
			targets[name] = 1
		}
		if ranks == 2 {
			targets["allgather"], targets["reduce_scatter"], targets["broadcast"], targets["reduce"] = 1.5, 1.5, 1.5, 1.5
		}
		trials = append(trials,
			trial{launcher: b.openMPI, ranks: ranks, args: autoOnly + "--collective " + unrooted, targets: targets},
			trial{label: "call by call", launcher: b.openMPI, ranks: ranks, args: autoOnly + "--timing call --collective " + rooted, targets: targets})
	}
	return trials
}

func (b *bench) sharedBuffers() []trial {
	return []trial{
		{launcher: b.openMPI, ranks: 2, args: autoOnly + "--buffers shared", targets: both(3, 2)},
		{label: "call by call", launcher: b.openMPI, ranks: 2, args: autoOnly + "--buffers shared --timing call"},
	}
}

func (b *bench) acrossHosts() []trial {
	const args = autoOnly + "--collective allreduce -b 256K -e 4M --time-budget 2s"
	return []trial{
		{label: "ranks alternate", ranks: 8, hosts: []string{"--map-by", "node"}, args: args, targets: both(2.5, 0)},
		{label: "host by host", ranks: 8, hosts: []string{}, args: args, targets: both(0.95, 0)},
	}
}
