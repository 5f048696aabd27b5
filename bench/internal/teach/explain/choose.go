package explain

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/bench/internal/measure"
	"github.com/tutti-hpc/tutti/bench/internal/measure/workload"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/internal/plan/catalog"
	"github.com/tutti-hpc/tutti/plan"
)

// A Subject is an algorithm to explain, by a name that --algo takes.
type Subject struct {
	workload.Collective
	Name string
}

// Choose returns the algorithms of a collective that have the given names, where "all" stands for every one.
// Without names they are the program's own. The collective may be zero if the names leave no doubt.
func Choose(c workload.Collective, names []string) ([]Subject, error) {
	if slices.Contains(names, result.MPI) || slices.Contains(names, result.NCCL) {
		return nil, errors.New("the steps of the vendor's call cannot be seen; name one of the algorithms in mpibench list")
	}
	switch {
	case c.Kind == workload.Sendrecv:
		return []Subject{{c, string(c.Kind)}}, nil
	case len(names) == 0:
		return ownOnes(c)
	}
	var subjects []Subject
	for _, name := range names {
		switch {
		case c.Kind == "":
			kind, err := collectiveOf(name)
			if err != nil {
				return nil, err
			}
			subjects = append(subjects, Subject{workload.Collective{Kind: kind}, name})
		case name == measure.All:
			subjects = append(subjects, lo.Map(offered(c), func(name string, _ int) Subject { return Subject{c, name} })...)
		default:
			subjects = append(subjects, Subject{c, name})
		}
	}
	return lo.Uniq(subjects), nil
}

func offered(c workload.Collective) []string {
	return slices.DeleteFunc(measure.Names(c), func(name string) bool { return name == result.Auto || name == result.MPI })
}

func ownOnes(c workload.Collective) (subjects []Subject, err error) {
	for _, alg := range catalog.Own() {
		if c.Kind == "" || c.Kind == alg.Collective {
			subjects = append(subjects, Subject{workload.Collective{Kind: alg.Collective, Uneven: c.Uneven}, alg.Name})
		}
	}
	switch {
	case subjects != nil:
		return subjects, nil
	case c.Kind == "":
		return nil, errors.New("explain needs an algorithm, as in mpibench explain --collective alltoall --algo bruck; mpibench list has them all")
	}
	return nil, fmt.Errorf("--algo is missing; %v has %s", c, strings.Join(offered(c), ", "))
}

func collectiveOf(name string) (plan.Collective, error) {
	family, _, _ := strings.Cut(name, ":")
	having := func(name string) []plan.Collective {
		return lo.Filter(catalog.Collectives(), func(c plan.Collective, _ int) bool {
			_, err := catalog.Find(c, name)
			return err == nil
		})
	}
	kinds := having(name)
	if len(kinds) == 0 {
		kinds = having(family)
	}
	switch {
	case len(kinds) == 1:
		return kinds[0], nil
	case name == measure.All || name == result.Auto:
		return "", fmt.Errorf("--algo %s needs --collective", name)
	case len(kinds) == 0:
		return "", fmt.Errorf("there is no algorithm %q; see mpibench list", name)
	}
	return "", fmt.Errorf("%s is an algorithm of %s; choose one with --collective", family,
		strings.Join(lo.Map(kinds, func(c plan.Collective, _ int) string { return string(c) }), ", "))
}
