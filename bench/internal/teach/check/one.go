package check

import (
	"github.com/tutti-hpc/tutti/bench/internal/measure/useralgo"
	"github.com/tutti-hpc/tutti/bench/internal/measure/useralgo/runaway"
	"github.com/tutti-hpc/tutti/internal/plan/prove"
	"github.com/tutti-hpc/tutti/plan"
)

// One returns what an algorithm of the catalogue gets wrong in a single call that it serves, or nil.
func One(alg *plan.Algorithm, c prove.Case) *prove.Finding {
	s := search{Options: Options{Limit: runaway.Limit}, alg: useralgo.Unguarded(alg)}
	if f := useralgo.FunctionOf(alg); f != nil {
		return (&trial{search: s, f: f, ops: Operators(f)}).tryCase(c)
	}
	_, f := s.prove(c)
	return f
}
