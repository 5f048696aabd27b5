package form

// Set is a set of elements of a rank's buffers. The zero Set is empty.
type Set [Places]spans

// Add puts the elements of r in the set.
func (s *Set) Add(r Ref) {
	if r.Len > 0 {
		s[r.Place].add(r)
	}
}

// Overlaps reports whether some element of r is in the set.
func (s *Set) Overlaps(r Ref) bool { return r.Len > 0 && s[r.Place].overlaps(r) }
