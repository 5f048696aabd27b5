package cli

import (
	"errors"
	"maps"
	"slices"

	"github.com/tutti-hpc/tutti/bench/internal/launch/spawn"
	"github.com/tutti-hpc/tutti/bench/internal/measure/workload"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/bench/internal/sweep/preset"
)

// A forcing is a value of --preset.
type forcing struct {
	// subject is the contender whose algorithms are forced.
	subject string
	// variants returns the launches, and the version of the MPI that they are for if they are for one.
	variants func(source spawn.Source, collectives []string) ([]preset.Variant, string, error)
}

const ncclPreset = "nccl"

var presets = map[string]forcing{
	"vendor": {subject: result.MPI, variants: func(source spawn.Source, collectives []string) ([]preset.Variant, string, error) {
		if source.Launcher == nil {
			return nil, "", errors.New("the vendor's algorithms need ranks under an MPI launcher, and these are in-process")
		}
		return preset.Vendor(*source.Launcher, collectives)
	}},
	ncclPreset: {subject: result.NCCL, variants: func(_ spawn.Source, collectives []string) ([]preset.Variant, string, error) {
		return preset.NCCL(collectives), "", nil
	}},
}

func presetNames() []string { return append([]string{labPreset}, slices.Sorted(maps.Keys(presets))...) }

// variants returns the launches of the sweep's preset, or nil if it has none.
func (s *sweepRequest) variants(source spawn.Source) (variants []preset.Variant, library string, err error) {
	if s.preset == "" {
		return nil, "", nil
	}
	var collectives []string
	for _, c := range s.spec.Collectives {
		collectives = append(collectives, c.String())
	}
	return presets[s.preset].variants(source, collectives)
}

// contenders returns what a job of the preset measures, or nil without a preset: those of --algo that the job's
// collectives have, or else auto, beside the preset's subject. Times from different launches cannot be compared closely.
func (s *sweepRequest) contenders(only []string) []string {
	if s.preset == "" {
		return nil
	}
	spec := s.spec
	if only != nil {
		spec.Collectives = slices.DeleteFunc(slices.Clone(spec.Collectives), func(c workload.Collective) bool {
			return !slices.Contains(only, c.String())
		})
	}
	names := []string{result.Auto}
	if spec.Algorithms != nil {
		names = slices.DeleteFunc(slices.Clone(spec.Algorithms), func(name string) bool { return !spec.Has(name) })
	}
	return append(names, presets[s.preset].subject)
}
