package comm

import (
	"bytes"

	"github.com/tutti-hpc/tutti/algo/binomial"
	"github.com/tutti-hpc/tutti/algo/circulant"
	"github.com/tutti-hpc/tutti/algo/dissemination"
	"github.com/tutti-hpc/tutti/algo/recdoubling"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/tuning"
	"github.com/tutti-hpc/tutti/plan"
)

// The library's own collectives run on a communicator that has been entered.
// They are not counted, and no table steers them.

func own[T any](c *Comm, purpose string, kind Kind, alg *plan.Algorithm, dst, src []T, root int) error {
	var call Call
	Describe(&call, kind, dst, src, nil, root)
	return c.runOwn(purpose, alg, &call)
}

func (c *Comm) runOwn(purpose string, alg *plan.Algorithm, call *Call) error {
	call.algorithm, call.transport = alg, c.transport()
	e, err := c.lookup(call)
	if err != nil {
		return err
	}
	named := *e
	named.name, named.signature = &purpose, e.signature^hashOf(purpose)
	return c.run(&named, call)
}

// transport returns the fastest transport that the communicator has.
func (c *Comm) transport() tuning.Transport {
	switch {
	case c.layout.InProcess:
		return tuning.Local
	case c.layout.Shared:
		return tuning.Shm
	}
	return tuning.P2P
}

// gather returns every rank's value.
func gather[T any](c *Comm, purpose string, value T) ([]T, error) {
	all := make([]T, c.Size())
	return all, own(c, purpose, Allgather, circulant.Allgather, all, []T{value}, 0)
}

func (c *Comm) share(purpose string, data []byte, root int) error {
	return own(c, purpose, Broadcast, binomial.Broadcast, data, data, root)
}

func (c *Comm) barrier(purpose string) error {
	return own[byte](c, purpose, Barrier, dissemination.Barrier, nil, nil, 0)
}

var minimum, exclusiveOr = Builtin(kernel.Min), Builtin(kernel.Xor)

// combine returns the reduction of every rank's value.
func combine[T int | uint64](c *Comm, purpose string, op *Operator, value T) (T, error) {
	var call Call
	values := []T{0, value}
	Describe(&call, Allreduce, values[:1], values[1:], op, 0)
	err := c.runOwn(purpose, recdoubling.Allreduce, &call)
	return values[0], err
}

// lowestRank returns the lowest rank that says yes, or -1.
func (c *Comm) lowestRank(purpose string, yes bool) (int, error) {
	rank := c.Size()
	if yes {
		rank = c.Rank()
	}
	rank, err := combine(c, purpose, minimum, rank)
	if err != nil || rank == c.Size() {
		return -1, err
	}
	return rank, nil
}

// valueOf returns the value of one rank.
func valueOf[T any](c *Comm, purpose string, rank int, value T) (T, error) {
	values := []T{value}
	err := own(c, purpose, Broadcast, binomial.Broadcast, values, values, rank)
	return values[0], err
}

// A dissent is the lowest rank that differs from a given one, and the values of both.
type dissent[T any] struct {
	rank         int // -1 if there is none
	given, other T
}

// findDissent compares the ranks' values with that of a given rank. Unlike a gather, it takes no more memory on more ranks.
func findDissent[T any](c *Comm, purpose string, given int, value T, differs func(given T) bool) (d dissent[T], err error) {
	if d.given, err = valueOf(c, purpose, given, value); err == nil {
		d.rank, err = c.lowestRank(purpose, differs(d.given))
	}
	if err == nil && d.rank >= 0 {
		d.other, err = valueOf(c, purpose, d.rank, value)
	}
	return d, err
}

// firstComplaint returns the text of the lowest rank whose text is not empty, and that rank, or -1.
func (c *Comm) firstComplaint(purpose, text string) (string, int, error) {
	rank, err := c.lowestRank(purpose, text != "")
	if rank < 0 {
		return "", -1, err
	}
	n, err := valueOf(c, purpose, rank, len(text))
	if err != nil {
		return "", -1, err
	}
	data := make([]byte, n)
	copy(data, text)
	err = c.share(purpose, data, rank)
	return string(data), rank, err
}

// A label is a short text that can be sent.
type label [40]byte

func labelOf(text string) (l label) {
	copy(l[:], text)
	return l
}

func (l label) String() string { return string(bytes.TrimRight(l[:], "\x00")) }

func complaint(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
