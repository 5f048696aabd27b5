// Package agree has the small collectives by which Tutti's own code lets the ranks agree.
package agree

import (
	"fmt"
	"slices"

	"github.com/tutti-hpc/tutti/algo/binomial"
	"github.com/tutti-hpc/tutti/algo/circulant"
	"github.com/tutti-hpc/tutti/algo/dissemination"
	"github.com/tutti-hpc/tutti/algo/recdoubling"
	"github.com/tutti-hpc/tutti/internal/call"
	"github.com/tutti-hpc/tutti/internal/call/onhost"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/transport/mesh"
	"github.com/tutti-hpc/tutti/plan"
)

// Ranks is all ranks of a communicator, busy with one purpose. Its methods are collective,
// and need the communicator to have been entered.
type Ranks struct {
	*mesh.Mesh
	runner  *onhost.Runner
	purpose string
}

// On returns the ranks of a runner. The purpose names their calls in errors, and tells them from those with another.
func On(r *onhost.Runner, purpose string) Ranks { return Ranks{r.Mesh(), r, purpose} }

// Size returns the number of ranks.
func (r Ranks) Size() int { return len(r.Peers) }

// Move carries out a collective that does not reduce.
func Move[T any](r Ranks, kind call.Kind, alg *plan.Algorithm, dst, src []T, root int) error {
	var c call.Call
	call.Describe(&c, kind, dst, src, nil, root)
	return r.runner.RunOwn(r.purpose, alg, &c)
}

// Barrier returns once all ranks have called it.
func (r Ranks) Barrier() error {
	return Move[byte](r, call.Barrier, dissemination.Barrier, nil, nil, 0)
}

// Gather returns every rank's values, of which all have equally many.
func Gather[T any](r Ranks, values ...T) ([]T, error) {
	all := make([]T, r.Size()*len(values))
	return all, Move(r, call.Allgather, circulant.Allgather, all, values, 0)
}

// Share gives all ranks the values of one.
func Share[T any](r Ranks, from int, values []T) error {
	return Move(r, call.Broadcast, binomial.Broadcast, values, values, from)
}

// ValueOf returns the value of one rank.
func ValueOf[T any](r Ranks, rank int, value T) (T, error) {
	values := []T{value}
	err := Share(r, rank, values)
	return values[0], err
}

// Texts returns every rank's text.
func (r Ranks) Texts(text string) ([]string, error) {
	lengths, err := Gather(r, len(text))
	if err != nil {
		return nil, err
	}
	block := make([]byte, slices.Max(lengths))
	copy(block, text)
	all, err := Gather(r, block...)
	if err != nil {
		return nil, err
	}
	texts := make([]string, len(lengths))
	for rank, n := range lengths {
		texts[rank] = string(all[len(block)*rank:][:n])
	}
	return texts, nil
}

var minimum, exclusiveOr = call.Builtin(kernel.Min), call.Builtin(kernel.Xor)

func combine[T int | uint64](r Ranks, op *call.Operator, value T) (T, error) {
	var c call.Call
	values := []T{0, value}
	call.Describe(&c, call.Allreduce, values[:1], values[1:], op, 0)
	err := r.runner.RunOwn(r.purpose, recdoubling.Allreduce, &c)
	return values[0], err
}

// Xor returns the exclusive or of every rank's value.
func (r Ranks) Xor(value uint64) (uint64, error) { return combine(r, exclusiveOr, value) }

// Lowest returns the lowest rank that says yes, or -1.
func (r Ranks) Lowest(yes bool) (int, error) {
	rank := r.Size()
	if yes {
		rank = r.Rank
	}
	rank, err := combine(r, minimum, rank)
	if err != nil || rank == r.Size() {
		return -1, err
	}
	return rank, nil
}

// Dissent is the lowest rank that differs from a given one, and the values of both.
type Dissent[T any] struct {
	Rank         int // -1 if there is none
	Given, Other T
}

// FindDissent compares the ranks' values with that of a given rank. Unlike a gather, it takes no more memory on more ranks.
func FindDissent[T any](r Ranks, given int, value T, differs func(given T) bool) (d Dissent[T], err error) {
	if d.Given, err = ValueOf(r, given, value); err == nil {
		d.Rank, err = r.Lowest(differs(d.Given))
	}
	if err == nil && d.Rank >= 0 {
		d.Other, err = ValueOf(r, d.Rank, value)
	}
	return d, err
}

// FirstText returns the text of the lowest rank whose text is not empty, and that rank, or -1.
func (r Ranks) FirstText(text string) (string, int, error) {
	rank, err := r.Lowest(text != "")
	if rank < 0 {
		return "", -1, err
	}
	n, err := ValueOf(r, rank, len(text))
	if err != nil {
		return "", -1, err
	}
	data := make([]byte, n)
	copy(data, text)
	err = Share(r, rank, data)
	return string(data), rank, err
}

// FirstComplaint is [Ranks.FirstText] for errors, which may be nil.
func (r Ranks) FirstComplaint(own error) (string, int, error) {
	if own == nil {
		return r.FirstText("")
	}
	return r.FirstText(own.Error())
}

// Consent returns an error on all ranks if any has one.
func (r Ranks) Consent(own error) error {
	text, rank, err := r.FirstComplaint(own)
	switch {
	case err != nil || rank < 0:
		return err
	case own != nil:
		return r.Blame(r.purpose, own)
	}
	return r.Blame(r.purpose, fmt.Errorf("it failed on %s: %s", r.Name(rank), text))
}
