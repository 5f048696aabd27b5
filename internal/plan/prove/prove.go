// Package prove checks the plans of all ranks of a call together, by running
// them on symbols in place of numbers.
//
// It runs them as the strictest executor would: a send waits for its receive,
// and a rank takes its messages in written order. A call that passes has the
// right result for any data and operator, the same bits on every rank of an
// allreduce, and no deadlock on any transport.
package prove

import (
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/internal/plan/record"
	"github.com/tutti-hpc/tutti/plan"
)

// Kind is a class of mistakes.
type Kind string

// What the checker can find.
const (
	Faulty      Kind = "faulty"       // a rank panics, makes a call that cannot be, or reaches outside its buffers
	Endless     Kind = "endless"      // a rank does not come to an end
	Deadlock    Kind = "deadlock"     // ranks wait for each other
	Unmatched   Kind = "unmatched"    // a rank waits for one that has finished
	Length      Kind = "length"       // a message and its receive differ in length
	Undefined   Kind = "undefined"    // an element is read before it is written
	Overwritten Kind = "overwritten"  // the input, or output that must be left alone, has changed
	WrongResult Kind = "wrong result" // a contribution is missing, repeated or misplaced
	Order       Kind = "order"        // operands are out of rank order
	Grouping    Kind = "grouping"     // ranks reach the same sum in different ways
	EarlyExit   Kind = "early exit"   // a rank can leave a barrier before another has entered
)

// Finding is a mistake that shows in one case.
type Finding struct {
	Kind Kind
	Lead string // what comes before the case, if the reader cannot know whose mistake it is
	Case Case
	Rank int    // where it shows
	Text string // what happens, in a student's terms
	// Notes say where in the source it happens, and what the cause may be.
	Notes []string
	// Hidden marks a deadlock that buffered sends would not have.
	Hidden bool
}

// String gives the case and the text, as in
// "3 ranks: rank 2's element 0 lacks rank 1's contribution".
func (f *Finding) String() string { return f.Lead + f.Case.String() + ": " + f.Text }

// Error is String, followed by the notes on indented lines.
func (f *Finding) Error() string { return strings.Join(Lines(f), "\n  ") }

// Lines returns the String and the notes of the [Finding] in err, or else the message of err alone.
func Lines(err error) []string {
	if f, ok := errors.AsType[*Finding](err); ok {
		return append([]string{f.String()}, f.Notes...)
	}
	return []string{err.Error()}
}

// OneLine is [Lines] on one line.
func OneLine(err error) string { return strings.Join(Lines(err), "; ") }

func found(kind Kind, rank int, format string, args ...any) *Finding {
	return &Finding{Kind: kind, Rank: rank, Text: fmt.Sprintf(format, args...)}
}

// Smallest checks alg on the [Cases] that it serves, for each rank count in
// turn. It returns the first finding, or nil, and the number of cases checked.
func Smallest(alg *plan.Algorithm, ranks iter.Seq[int]) (f *Finding, checked int) {
	for size := range ranks {
		for _, c := range Cases(alg.Collective, size) {
			if alg.Record != nil && record.Serves(alg, c.Call(0)) != nil {
				continue
			}
			checked++
			if f := Check(alg, c); f != nil {
				return f, checked
			}
		}
	}
	return nil, checked
}

// Check records alg for every rank of c and returns the first mistake, or nil.
// Operands must be in rank order unless alg needs a commutative operator.
func Check(alg *plan.Algorithm, c Case) *Finding {
	plans, f := Record(alg, c)
	if f != nil {
		return f
	}
	return Plans(plans, c, alg.Needs&plan.Commutative == 0)
}

// Record returns the plan of each rank of c, or why there is none.
func Record(alg *plan.Algorithm, c Case) ([]*form.Plan, *Finding) {
	plans := make([]*form.Plan, c.Size)
	for rank := range plans {
		var err error
		if plans[rank], err = record.Plan(alg, c.Call(rank)); err != nil {
			return nil, &Finding{Kind: Faulty, Case: c, Rank: rank, Text: err.Error()}
		}
	}
	return plans, nil
}

// Plans is [Check] for plans that are already recorded, one for each rank.
// If ordered is set, operands must be in rank order.
func Plans(plans []*form.Plan, c Case, ordered bool) *Finding {
	m := newMachine(plans, c)
	f := m.run()
	if f == nil {
		f = m.judge(ordered)
	}
	if f != nil {
		f.Case = c
	}
	return f
}
