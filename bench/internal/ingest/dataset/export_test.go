package dataset

import "strings"

// Read reads content as Load reads a file, which spares tests the disk.
func Read(o Options, content string) *Set {
	s, err := o.read(strings.NewReader(content), "in")
	if err != nil {
		return &Set{Warnings: []Warning{{Path: "in", Text: err.Error()}}}
	}
	if s.Raw, s.RawSteps = s.Rows, s.Steps; s.Empty() && len(s.Tables) == 0 {
		s.Warnings = append(s.Warnings, Warning{Path: "in", Text: "no measurement"})
	}
	s.Rows, s.Steps = poolRows(s.Raw, nil), poolSteps(s.RawSteps, nil)
	return s
}
