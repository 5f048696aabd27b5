package comm

import (
	"time"

	"github.com/tutti-hpc/tutti/internal/mail"
	"github.com/tutti-hpc/tutti/internal/transport/mesh"
	"github.com/tutti-hpc/tutti/internal/transport/stall"
)

// Refereed returns a communicator for each referee, which gets all of that
// rank's point-to-point calls. Every other call is refused. nodes has the node of
// each rank, or is nil for one node.
func Refereed(referees []mail.Referee, nodes []int) []*Comm {
	peers, numbers := make([]mesh.Peer, len(referees)), map[int]int{}
	layout := Layout{Node: make([]int, len(peers)), InProcess: true}
	for rank := range peers {
		if nodes != nil {
			if _, known := numbers[nodes[rank]]; !known {
				numbers[nodes[rank]] = len(numbers)
			}
			layout.Node[rank] = numbers[nodes[rank]]
		}
		peers[rank] = mesh.Peer{World: int32(rank), Node: int32(layout.Node[rank]), Seat: -1}
	}
	layout.Nodes = max(len(numbers), 1)
	policy := &stall.Policy{Chores: func(time.Duration) bool { return false }}
	comms := make([]*Comm, len(peers))
	for rank, referee := range referees {
		m := &mesh.Mesh{Rank: rank, Peers: peers, InProcess: true, Policy: policy}
		comms[rank] = &Comm{state: standIn, mesh: m, proc: &process{station: new(station)}, layout: layout, box: mail.NewRefereedBox(m, referee)}
	}
	return comms
}
