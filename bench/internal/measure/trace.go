package measure

import (
	"cmp"

	"github.com/tutti-hpc/tutti/bench/internal/measure/bind"
	"github.com/tutti-hpc/tutti/internal/comm"
	"github.com/tutti-hpc/tutti/internal/trace"
)

const tracedCalls = 3

// trace makes some more calls of a finished case if the job is traced. The timed ones never are, so tracing changes no result.
func (r *rank) trace(e entry, s series, buffers *bind.Buffers) error {
	log := (*comm.Comm)(r.c).Trace()
	if log == nil {
		return nil
	}
	call := e.bound.Once
	if e.IsVendor() {
		label := trace.Label{Collective: e.Collective, Algorithm: e.Ran, Transport: e.Transport}
		call = func() error {
			r.opaque++
			return (*comm.Comm)(s.group.c).Opaque(label, r.opaque, e.Bytes, e.bound.Once)
		}
	}
	buffers.Prime(s.own())
	for range tracedCalls {
		if err := cmp.Or(r.ranks.Barrier(), r.ranks.Barrier()); err != nil {
			return err
		}
		log.Pause(false)
		err := call()
		if log.Pause(true); err != nil {
			return err
		}
	}
	return nil
}
