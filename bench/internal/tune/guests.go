package tune

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tutti-hpc/tutti/bench/internal/launch/lockstep"
	"github.com/tutti-hpc/tutti/bench/internal/measure/useralgo"
	"github.com/tutti-hpc/tutti/bench/internal/teach/check"
	"github.com/tutti-hpc/tutti/internal/plan/catalog"
	"github.com/tutti-hpc/tutti/internal/tuning"
	"github.com/tutti-hpc/tutti/plan"
)

// admit returns the algorithms to try for a collective: the built-in ones, and those of the program's own
// that auto could take. The notes say why the others are left out. All ranks call it.
func (t *tuner) admit(kind plan.Collective) (algorithms []*plan.Algorithm, notes []string, err error) {
	for _, alg := range catalog.Offered(kind) {
		if catalog.IsOwn(alg) {
			if err := t.ranks.Agree(t.objection(alg)); lockstep.IsRefusal(err) {
				notes = append(notes, fmt.Sprintf("%v: %s is left out, since %v", kind, alg.Name, err))
				continue
			} else if err != nil {
				return nil, nil, err
			}
		}
		algorithms = append(algorithms, alg)
	}
	return algorithms, notes, nil
}

// objection proves a plan on rank 0, since a rule holds for more calls than the few that are measured.
func (t *tuner) objection(alg *plan.Algorithm) error {
	switch {
	case t.c.Rank() != 0:
		return nil
	case useralgo.FunctionOf(alg) != nil:
		return errors.New("it is a plain function, and auto runs only plans")
	case t.job.Ranks > check.MaxRanks:
		return fmt.Errorf("it cannot be proved on more than %d ranks", check.MaxRanks)
	}
	if f := check.Plan(alg, check.Options{Ranks: []int{t.job.Ranks}, Long: true}).Finding; f != nil {
		return fmt.Errorf("it fails its check: %s", f.String())
	}
	return nil
}

// ownRules warns of the rules that make a table useless to other programs.
func ownRules(rules []tuning.Rule) (notes []string) {
	for _, r := range rules {
		note := fmt.Sprintf("%v: %s is this program's own, so no other program can load this table", r.Collective, r.Algorithm)
		if alg, _ := catalog.Find(r.Collective, r.Algorithm); catalog.IsOwn(alg) && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}
