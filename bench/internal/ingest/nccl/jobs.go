package nccl

import (
	"cmp"
	"slices"

	"github.com/tutti-hpc/tutti/bench/internal/ingest/logs"
)

// mergeJobs joins the runs that went on at the same time, as those of a build without MPI do under mpirun.
func mergeJobs(runs []*run) []*run {
	var merged []*run
	for _, r := range runs {
		for len(merged) > 0 && merged[len(merged)-1].overlaps(r) {
			earlier := merged[len(merged)-1]
			earlier.absorb(r)
			r, merged = earlier, merged[:len(merged)-1]
		}
		merged = append(merged, r)
	}
	return merged
}

// overlaps reports whether a later run is another process of the same launch.
func (r *run) overlaps(later *run) bool {
	if r.stream != later.stream {
		return r.stream != "" && later.stream != "" && r.settings == later.settings && !r.differs(later) && r.alone() && later.alone() &&
			!slices.Contains(r.joined, later.stream)
	}
	// The later one has more than its share of some line, and the rest can only be this one's.
	return later.waiting > 0 && max(later.firsts, later.headings, later.ends) > later.starts
}

func (r *run) differs(other *run) bool {
	return r.name != other.name && r.name != "" && other.name != ""
}

// alone reports whether the run's ranks are those of one process.
func (r *run) alone() bool {
	return r.perProcess > 0 && len(r.Members) > 0 && r.Members[len(r.Members)-1].Rank < r.perProcess
}

// concat spares the copy where thousands of runs begin at once, and all that follows falls to the last.
func concat[T any](earlier, later []T) []T {
	if len(earlier) == 0 {
		return later
	}
	return append(earlier, later...)
}

func (r *run) absorb(later *run) {
	r.mixed = r.mixed || later.mixed || r.differs(later)
	r.name, r.Version, r.Library = cmp.Or(r.name, later.name), cmp.Or(r.Version, later.Version), cmp.Or(r.Library, later.Library)
	r.layout, r.LastLine = cmp.Or(r.layout, later.layout), max(r.LastLine, later.LastLine)
	r.starts, r.firsts, r.headings, r.ends = r.starts+later.starts, r.firsts+later.firsts, r.headings+later.headings, r.ends+later.ends
	r.joined = append(append(r.joined, later.stream), later.joined...)
	r.Members, r.lines = concat(r.Members, later.Members), concat(r.lines, later.lines)
	r.Absorb(later.Table)
	if later.Tool == logs.RCCLTests {
		r.Tool = later.Tool
	}
	later.Discard()
}
