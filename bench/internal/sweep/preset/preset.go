// Package preset lists the launches that force a vendor's library to use each of its algorithms in turn.
package preset

import (
	"slices"

	"github.com/tutti-hpc/tutti/bench/internal/launch"
)

// A Variant is one launch of a preset.
type Variant struct {
	// Settings make the choice, and name it in the results.
	Settings launch.Settings
	// Support is what else it takes for the library to obey.
	Support launch.Settings
	// Collectives are those to measure. Nil is all that were asked for.
	Collectives []string
}

// NCCL crosses NCCL's own choice of algorithm, its ring and its tree with its three protocols.
// Only allreduce has a tree, and some versions would silently use the ring for the others.
func NCCL(collectives []string) []Variant {
	var variants []Variant
	for _, algorithm := range []string{"", "Ring", "Tree"} {
		var only []string
		if algorithm == "Tree" {
			if only = []string{"allreduce"}; !slices.Contains(collectives, only[0]) {
				continue
			}
		}
		for _, protocol := range []string{"Simple", "LL", "LL128"} {
			settings := launch.Settings{{Name: "NCCL_ALGO", Value: algorithm}, {Name: "NCCL_PROTO", Value: protocol}}
			variants = append(variants, Variant{Settings: settings, Collectives: only})
		}
	}
	return variants
}
