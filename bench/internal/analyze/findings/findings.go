// Package findings says in words what a set of results shows: who wins where,
// at which sizes the lead changes, where the vendor is faster, and which
// microbatchings are worth choosing.
package findings

import (
	"fmt"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
	"github.com/tutti-hpc/tutti/internal/units"
)

// Tone says how a finding should stand out.
type Tone string

// The tones.
const (
	Plain  Tone = "plain"
	Loss   Tone = "loss"   // Tutti is slower than the vendor somewhere
	Caveat Tone = "caveat" // the figures may mislead
)

// A Finding is a sentence or a few.
type Finding struct {
	Tone Tone
	Text string
}

// A Section holds the findings about one thing.
type Section struct {
	Title    string
	Findings []Finding
}

func (s *Section) add(tone Tone, texts ...string) {
	for _, text := range texts {
		if text != "" {
			s.Findings = append(s.Findings, Finding{tone, text})
		}
	}
}

// Of returns a section for each comparison, each job with node groups, and each pipeline. Wrong data never wins.
func Of(set *dataset.Set) []Section {
	var sections []Section
	for _, c := range dataset.Comparisons(set.Rows) {
		sections = append(sections, compare(c))
	}
	sections = append(sections, groups(set.Rows)...)
	for _, steps := range lo.PartitionBy(set.Steps, dataset.Step.Pipeline) {
		sections = append(sections, pipeline(steps))
	}
	return lo.Filter(sections, func(s Section, _ int) bool { return len(s.Findings) > 0 })
}

// Times writes a ratio, like "2.50×". One below 1 is never rounded up to it.
func Times(ratio float64) string {
	if ratio >= 0.1 && ratio < 1 {
		return fmt.Sprintf("%.2f×", min(ratio, 0.99))
	}
	return units.Figure(ratio) + "×"
}

// span writes a range of sizes with its preposition, and nothing for a call that has no size.
func span(first, last int64) string {
	switch {
	case last == 0:
		return ""
	case first == last:
		return " at " + units.Size(first)
	}
	return " from " + units.Size(first) + " to " + units.Size(last)
}
