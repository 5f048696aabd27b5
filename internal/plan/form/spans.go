package form

import (
	"cmp"
	"slices"
	"sort"
)

// spans is a set of elements of one buffer, as sorted runs that do not touch.
type spans []Ref

// union returns the elements of refs, whose storage it takes over.
func union(refs []Ref) spans {
	slices.SortFunc(refs, func(a, b Ref) int { return cmp.Compare(a.Off, b.Off) })
	runs := refs[:0]
	for _, r := range refs {
		if last := len(runs) - 1; last >= 0 && r.Off <= runs[last].End() {
			runs[last].Len = max(runs[last].End(), r.End()) - runs[last].Off
		} else {
			runs = append(runs, r)
		}
	}
	return runs
}

// find returns the index of the first run that ends after the given element.
func (s spans) find(off int) int {
	return sort.Search(len(s), func(i int) bool { return s[i].End() > off })
}

func (s spans) overlaps(r Ref) bool {
	i := s.find(r.Off)
	return i < len(s) && s[i].Overlaps(r)
}

func (s *spans) add(r Ref) {
	runs := *s
	i := runs.find(r.Off - 1)
	j, lo, hi := i, r.Off, r.End()
	for ; j < len(runs) && runs[j].Off <= hi; j++ {
		lo, hi = min(lo, runs[j].Off), max(hi, runs[j].End())
	}
	*s = slices.Replace(runs, i, j, Ref{r.Place, lo, hi - lo})
}
