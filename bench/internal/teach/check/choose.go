package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/internal/plan/catalog"
	"github.com/tutti-hpc/tutti/plan"
)

// Choose returns the algorithms of the collectives that have the given names, where "all" stands for every one.
// With no names they are the program's own, or if the collectives have none of those, the built-in ones.
func Choose(collectives []plan.Collective, names []string) ([]*plan.Algorithm, error) {
	var offered, chosen []*plan.Algorithm
	for _, c := range collectives {
		offered = append(offered, catalog.Offered(c)...)
	}
	if len(names) == 0 && slices.ContainsFunc(offered, catalog.IsOwn) {
		return slices.DeleteFunc(offered, func(alg *plan.Algorithm) bool { return !catalog.IsOwn(alg) }), nil
	}
	if len(names) == 0 {
		return offered, nil
	}
	for _, name := range names {
		found, err := find(collectives, offered, name)
		if err != nil {
			return nil, err
		}
		for _, alg := range found {
			if !slices.Contains(chosen, alg) {
				chosen = append(chosen, alg)
			}
		}
	}
	slices.SortStableFunc(chosen, func(a, b *plan.Algorithm) int {
		return slices.Index(collectives, a.Collective) - slices.Index(collectives, b.Collective)
	})
	return chosen, nil
}

func find(collectives []plan.Collective, offered []*plan.Algorithm, name string) (found []*plan.Algorithm, cause error) {
	switch name {
	case "all":
		return offered, nil
	case "auto":
		return nil, fmt.Errorf("auto is a choice among the built-in algorithms; --algo all checks every one")
	case "mpi", "nccl":
		return nil, fmt.Errorf("%s is the vendor's call, whose steps cannot be seen; measuring checks its results", name)
	}
	family, _, _ := strings.Cut(name, ":")
	for _, c := range collectives {
		alg, err := catalog.Find(c, name)
		if err == nil {
			found = append(found, alg)
		} else if _, other := catalog.Find(c, family+":2"); other == nil || len(collectives) == 1 {
			cause = err
		}
	}
	if found != nil {
		return found, nil
	}
	if cause == nil {
		cause = fmt.Errorf("these collectives have no algorithm %q; see mpibench list", name)
	}
	return nil, cause
}
