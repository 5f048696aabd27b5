// Package doctor says what the benchmark finds on this machine, what it does
// not, what makes timings unsteady, and what to do about each.
package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/output/table"
)

// Status grades a finding.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Missing Status = "missing" // something optional is not there
	Warning Status = "warning" // it works, but times will suffer
	Broken  Status = "BROKEN"  // it is there, and does not work
)

// Finding is one line of the report.
type Finding struct {
	Status Status
	Text   string
	Advice string
}

func ok(format string, args ...any) Finding {
	return Finding{Status: OK, Text: fmt.Sprintf(format, args...)}
}

// Section is the findings on one topic.
type Section struct {
	Title    string
	Findings []Finding
}

func (s Section) String() string {
	var out strings.Builder
	out.WriteString(s.Title + "\n")
	for _, f := range s.Findings {
		out.WriteString(table.Wrap(fmt.Sprintf("  %-8s ", f.Status), f.Text))
		if f.Advice != "" {
			out.WriteString(table.Wrap("           -> ", f.Advice))
		}
	}
	return out.String()
}

// IsBroken reports whether something in the section does not work.
func (s Section) IsBroken() bool {
	return slices.ContainsFunc(s.Findings, func(f Finding) bool { return f.Status == Broken })
}
