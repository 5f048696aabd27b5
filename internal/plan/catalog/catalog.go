// Package catalog lists the built-in algorithms, and those that a program adds, and finds them by name.
package catalog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti-hpc/tutti/algo/allpairs"
	"github.com/tutti-hpc/tutti/algo/binomial"
	"github.com/tutti-hpc/tutti/algo/bruck"
	"github.com/tutti-hpc/tutti/algo/chain"
	"github.com/tutti-hpc/tutti/algo/circulant"
	"github.com/tutti-hpc/tutti/algo/dissemination"
	"github.com/tutti-hpc/tutti/algo/naive"
	"github.com/tutti-hpc/tutti/algo/nodeaware"
	"github.com/tutti-hpc/tutti/algo/pairwise"
	"github.com/tutti-hpc/tutti/algo/rabenseifner"
	"github.com/tutti-hpc/tutti/algo/recdoubling"
	"github.com/tutti-hpc/tutti/algo/rechalving"
	"github.com/tutti-hpc/tutti/algo/ring"
	"github.com/tutti-hpc/tutti/algo/scatterallgather"
	"github.com/tutti-hpc/tutti/algo/scattered"
	"github.com/tutti-hpc/tutti/plan"
)

// algorithms is grouped by collective.
var algorithms = []*plan.Algorithm{
	naive.Allreduce,
	recdoubling.Allreduce,
	ring.Allreduce,
	rabenseifner.Allreduce,
	circulant.Allreduce,
	allpairs.AllreduceOneStep,
	allpairs.AllreduceTwoStep,
	nodeaware.AllreduceLeader,
	nodeaware.Allreduce,
	nodeaware.AllreduceOrdered,

	naive.Alltoall,
	pairwise.Alltoall,
	scattered.Alltoall,
	bruck.Alltoall,
	nodeaware.Alltoall,

	naive.Allgather,
	ring.Allgather,
	bruck.Allgather,
	recdoubling.Allgather,
	circulant.Allgather,
	allpairs.Allgather,
	nodeaware.Allgather,

	ring.ReduceScatter,
	rechalving.ReduceScatter,
	pairwise.ReduceScatter,
	circulant.ReduceScatter,
	allpairs.ReduceScatter,
	nodeaware.ReduceScatter,
	nodeaware.ReduceScatterOrdered,

	naive.Broadcast,
	binomial.Broadcast,
	chain.Broadcast,
	scatterallgather.Broadcast,
	nodeaware.Broadcast,

	naive.Reduce,
	binomial.Reduce,
	chain.Reduce,
	rabenseifner.Reduce,
	allpairs.Reduce,
	nodeaware.Reduce,
	nodeaware.ReduceOrdered,

	naive.Gather,
	binomial.Gather,

	naive.Scatter,
	binomial.Scatter,

	recdoubling.Scan,
	chain.Scan,

	recdoubling.Exscan,
	chain.Exscan,

	naive.Barrier,
	dissemination.Barrier,
	allpairs.Barrier,
	nodeaware.Barrier,
}

// radices makes the variants of the algorithms that take a radix after their name.
var radices = map[*plan.Algorithm]func(int) *plan.Algorithm{
	bruck.Alltoall: bruck.AlltoallRadix,
}

// All returns every built-in algorithm, grouped by collective. Variants with a
// parameter are not listed; [Find] makes them.
func All() []*plan.Algorithm { return slices.Clone(algorithms) }

// For returns the built-in algorithms of one collective.
func For(c plan.Collective) []*plan.Algorithm {
	return slices.DeleteFunc(All(), func(alg *plan.Algorithm) bool { return alg.Collective != c })
}

// Builtin reports whether an algorithm is among [All].
func Builtin(alg *plan.Algorithm) bool { return slices.Contains(algorithms, alg) }

// NodeAware reports whether an algorithm's plan depends on which ranks share a node.
func NodeAware(alg *plan.Algorithm) bool {
	return !IsOwn(alg) && (alg.Name == "leader" || strings.HasPrefix(alg.Name, "nodeaware"))
}

// Collectives returns the collectives that have an algorithm, in the order of [All].
func Collectives() []plan.Collective {
	cs := make([]plan.Collective, len(algorithms))
	for i, alg := range algorithms {
		cs[i] = alg.Collective
	}
	return slices.Compact(cs)
}

// Find returns the algorithm of a collective that has the given name, which may
// end in a parameter, as "bruck:4" does. The same name gives the same descriptor.
func Find(c plan.Collective, name string) (*plan.Algorithm, error) {
	algs := Offered(c)
	if len(algs) == 0 {
		return nil, fmt.Errorf("there is no collective %q", c)
	}
	family, parameter, varied := strings.Cut(name, ":")
	i := slices.IndexFunc(algs, func(alg *plan.Algorithm) bool { return alg.Name == family })
	switch {
	case i >= 0 && !varied:
		return algs[i], nil
	case i < 0 || radices[algs[i]] == nil:
		return nil, fmt.Errorf("%s has no algorithm %q; choose from %s", c, name, names(algs))
	}
	radix, err := strconv.Atoi(parameter)
	if err != nil || radix < 2 {
		return nil, fmt.Errorf("%s algorithm %q: the radix must be a whole number of at least 2, as in %s:4", c, name, family)
	}
	return radices[algs[i]](radix), nil
}

func names(algs []*plan.Algorithm) string {
	var list []string
	for _, alg := range algs {
		list = append(list, alg.Name)
		if radices[alg] != nil {
			list = append(list, alg.Name+":RADIX")
		}
	}
	return strings.Join(list, ", ")
}
