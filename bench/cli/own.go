package cli

import (
	"os"
	"sync"

	"github.com/tutti-hpc/tutti/bench"
	"github.com/tutti-hpc/tutti/bench/internal/launch/spawn"
	"github.com/tutti-hpc/tutti/bench/internal/measure/useralgo"
	"github.com/tutti-hpc/tutti/plan"
)

// Plan adds an algorithm of your own to every command, beside the built-in
// ones. If its name is taken within its collective, [Main] says so and exits with 2.
func Plan(alg *plan.Algorithm) Option {
	return adding(func(p *program) error {
		var once sync.Once // Ranks that are goroutines may all be in the same loop.
		return useralgo.AddPlan(alg, func(err error) {
			once.Do(func() {
				p.note(err.Error())
				os.Exit(1)
			})
		})
	})
}

// Function adds a plain function, made with [bench.Allreduce] or its like, to
// every command. Its name must be new to its collective, as for [Plan].
func Function(f *bench.Function) Option {
	return adding(func(*program) error { return useralgo.Add((*useralgo.Handle)(f).Function()) })
}

func adding(add func(*program) error) Option {
	return Option{func(p *program) {
		if err := add(p); err != nil {
			if spawn.Speaks() {
				p.note(err.Error())
			}
			os.Exit(2)
		}
	}}
}
