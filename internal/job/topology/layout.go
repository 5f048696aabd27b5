// Package topology says where the ranks of a communicator run.
package topology

import "github.com/tutti-hpc/tutti/internal/tuning"

// Layout says where the ranks of a communicator are. It is the same on all of them.
type Layout struct {
	Node      []int // of each rank, numbered from 0 in order of appearance
	Nodes     int
	Crowded   bool // some machine has more ranks than cores
	InProcess bool // the ranks are goroutines
	// Shared says that the ranks of a node talk through shared memory. Otherwise WhyNotShared is the reason.
	Shared       bool
	WhyNotShared string
}

// OfNodes returns the layout of ranks on the given nodes, whose numbers may be any.
func OfNodes(nodes []int) Layout {
	l, numbers := Layout{Node: make([]int, len(nodes))}, map[int]int{}
	for rank, node := range nodes {
		if _, seen := numbers[node]; !seen {
			numbers[node] = len(numbers)
		}
		l.Node[rank] = numbers[node]
	}
	l.Nodes = len(numbers)
	return l
}

// Job returns the key under which a tuning table lists the layout.
func (l Layout) Job() tuning.Job {
	job := tuning.Job{Setting: tuning.Unshared, Load: tuning.Roomy, Ranks: len(l.Node)}
	switch {
	case l.Nodes > 1 && l.Nodes == job.Ranks:
		job.Setting = tuning.Network
	case l.Nodes > 1:
		job.Setting = tuning.Nodes
	case l.InProcess:
		job.Setting = tuning.InProcess
	case l.Shared:
		job.Setting = tuning.Shared
	}
	if l.Crowded {
		job.Load = tuning.Crowded
	}
	return job
}
