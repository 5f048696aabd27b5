package check_test

import (
	"testing"

	"github.com/tutti-hpc/tutti/bench"
	"github.com/tutti-hpc/tutti/bench/internal/teach/check"
)

// What a student waits for after each edit.
func BenchmarkRing(b *testing.B) {
	for b.Loop() {
		if v := check.Function(inner(bench.Allreduce("ring", ring(evenly))), check.Options{Ranks: check.UsualRanks(), Long: true}); v.Finding != nil {
			b.Fatal(v.Finding)
		}
	}
}
