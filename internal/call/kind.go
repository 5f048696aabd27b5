package call

import "github.com/tutti-hpc/tutti/plan"

// Kind is a collective, with its "v" form counted apart.
type Kind uint8

// The kinds.
const (
	Allreduce Kind = iota
	Reduce
	ReduceScatter
	ReduceScatterv
	Scan
	Exscan
	Broadcast
	Allgather
	Allgatherv
	Gather
	Gatherv
	Scatter
	Scatterv
	Alltoall
	Alltoallv
	Barrier
	numKinds
)

var kinds = [numKinds]struct {
	name       string
	collective plan.Collective
	uneven     bool
}{
	Allreduce:      {"allreduce", plan.Allreduce, false},
	Reduce:         {"reduce", plan.Reduction, false},
	ReduceScatter:  {"reduce_scatter", plan.ReduceScatter, false},
	ReduceScatterv: {"reduce_scatterv", plan.ReduceScatter, true},
	Scan:           {"scan", plan.Scan, false},
	Exscan:         {"exscan", plan.Exscan, false},
	Broadcast:      {"broadcast", plan.Broadcast, false},
	Allgather:      {"allgather", plan.Allgather, false},
	Allgatherv:     {"allgatherv", plan.Allgather, true},
	Gather:         {"gather", plan.Gather, false},
	Gatherv:        {"gatherv", plan.Gather, true},
	Scatter:        {"scatter", plan.Scatter, false},
	Scatterv:       {"scatterv", plan.Scatter, true},
	Alltoall:       {"alltoall", plan.Alltoall, false},
	Alltoallv:      {"alltoallv", plan.Alltoall, true},
	Barrier:        {"barrier", plan.Barrier, false},
}

func (k Kind) String() string { return kinds[k].name }

// Name is [Kind.String] as a pointer, which is quicker to pass on.
func (k Kind) Name() *string { return &kinds[k].name }

// Uneven reports whether k is a "v" form.
func (k Kind) Uneven() bool { return kinds[k].uneven }
