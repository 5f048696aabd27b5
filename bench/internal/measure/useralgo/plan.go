package useralgo

import (
	"cmp"
	"fmt"

	"github.com/tutti-hpc/tutti/bench/internal/measure/useralgo/runaway"
	"github.com/tutti-hpc/tutti/bench/internal/measure/useralgo/sourceline"
	"github.com/tutti-hpc/tutti/internal/plan/catalog"
	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/plan"
)

var originals = map[*plan.Algorithm]*plan.Algorithm{}

// AddPlan puts a copy of alg in the catalogue, on the terms of [catalog.Add].
// If its Record panics, whoever records it gets an error that names the line. If
// that does not return, abandon is told so, and must end the process.
func AddPlan(alg *plan.Algorithm, abandon func(error)) error {
	if err := catalog.Validate(alg); err != nil {
		return err
	}
	guarded := *alg
	guarded.Record = func(g plan.Group, out, in plan.Range) {
		defer runaway.Watch(runaway.Limit, func(excess string) {
			abandon(fmt.Errorf("%s %s: on rank %d of %d, Record has not returned %s%s; does a loop never end?",
				alg.Collective, alg.Name, g.Rank(), g.Size(), excess, at(sourceline.BusyInOwn())))
		})()
		defer func() {
			switch cause := recover().(type) {
			case nil:
			case form.Mistake:
				form.Fail("%v%s", cause, at(sourceline.Here().Line()))
			default:
				form.Fail("it panics%s: %v", at(sourceline.Here().Line()), cause)
			}
		}()
		alg.Record(g, out, in)
	}
	if err := catalog.Add(&guarded); err != nil {
		return err
	}
	originals[&guarded] = alg
	return nil
}

// Unguarded returns what was given to [AddPlan] for an algorithm of the catalogue, or else that itself.
func Unguarded(alg *plan.Algorithm) *plan.Algorithm { return cmp.Or(originals[alg], alg) }

func at(line string) string {
	if line == "" {
		return ""
	}
	return " (at " + line + ")"
}
