package catalog

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/tutti-hpc/tutti/plan"
)

// own holds the algorithms that the program has added. [All] and [For] leave
// them out, so automatic selection takes one only if a tuning table names it.
var own []*plan.Algorithm

// reserved are the names that commands give another meaning.
var reserved = []string{"all", "auto", "mpi", "nccl"}

// validName has no capitals, since lists on the command line are read in lower case.
var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]{0,39}$`)

// Add makes an algorithm of the program's own known to [Find], [Own] and
// [Offered]. It must not run at the same time as any other function of the package.
func Add(alg *plan.Algorithm) error {
	if err := Validate(alg); err != nil {
		return err
	}
	named := func(other *plan.Algorithm) bool { return other.Collective == alg.Collective && other.Name == alg.Name }
	switch {
	case !validName.MatchString(alg.Name):
		return fmt.Errorf("%q cannot be the name of an algorithm: use up to 40 lower-case letters, digits, '-', '_' and '.', beginning with a letter or a digit", alg.Name)
	case slices.Contains(reserved, alg.Name):
		return fmt.Errorf("an algorithm cannot be called %q, which has a meaning of its own after --algo; choose another name", alg.Name)
	case slices.ContainsFunc(algorithms, named):
		return fmt.Errorf("%s has a built-in algorithm called %q; give yours another name, such as my-%[2]s", alg.Collective, alg.Name)
	case slices.ContainsFunc(own, named):
		return fmt.Errorf("two of your %s algorithms are called %q; give each a name of its own", alg.Collective, alg.Name)
	}
	own = append(own, alg)
	return nil
}

// Validate says what a descriptor lacks, if anything.
func Validate(alg *plan.Algorithm) error {
	switch {
	case alg == nil:
		return errors.New("the algorithm is nil")
	case !slices.Contains(Collectives(), alg.Collective):
		return fmt.Errorf("algorithm %q has the Collective %q; set it to one of package plan's, such as plan.Allreduce", alg.Name, alg.Collective)
	case alg.Record == nil:
		return fmt.Errorf("algorithm %q has no Record function", alg.Name)
	}
	return nil
}

// Own returns the algorithms that the program has added, in that order.
func Own() []*plan.Algorithm { return slices.Clone(own) }

// IsOwn reports whether the program has added alg.
func IsOwn(alg *plan.Algorithm) bool { return slices.Contains(own, alg) }

// Offered returns the built-in algorithms of one collective, and then the program's own.
func Offered(c plan.Collective) []*plan.Algorithm {
	return slices.DeleteFunc(slices.Concat(algorithms, own), func(alg *plan.Algorithm) bool { return alg.Collective != c })
}
