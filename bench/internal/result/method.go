package result

import (
	"cmp"
	"strings"
)

// The ways to clock a call.
const (
	// NativeClock times Tutti in Go and the vendor's MPI in C, each less what reading the clock takes.
	NativeClock = "native"
	// GoClock times all in Go, so that each call of the vendor's includes one of cgo.
	GoClock = "go"
)

// A Method is how times were taken, apart from the Timing. What does not apply, or is not known, is empty.
type Method struct{ Clock, ThreadLevel, RunThreadLevel string }

// Method returns that of the run.
func (h Header) Method() (m Method) {
	if h.Prediction == nil {
		m.Clock = cmp.Or(h.Clock, GoClock)
	}
	if h.MPI != nil {
		m.ThreadLevel, m.RunThreadLevel = h.MPI.ThreadLevel, h.MPI.RunThreadLevel
	}
	return m
}

// String is like "native clock at MPI_THREAD_SINGLE".
func (m Method) String() string {
	if m.Clock == "" {
		return ""
	}
	return strings.TrimSuffix(m.Clock+" clock at "+m.ThreadLevel, " at ")
}

// Favours reports whether the case was faster than in a program that calls collective.Run, because of the thread level.
func (m Method) Favours(c Case) bool {
	return m.RunThreadLevel != "" && c.Skipped == "" && !c.IsVendor() && c.Ranks > 1 && (c.Transport == "p2p" || c.Nodes > 1)
}

// Favour says in a sentence what [Method.Favours] finds.
func (m Method) Favour() string {
	return "Tutti's messages through MPI were timed at " + m.ThreadLevel + "; they are slower at collective.Run's " + m.RunThreadLevel + "."
}
