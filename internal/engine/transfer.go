package engine

import (
	"cmp"
	"errors"

	"github.com/tutti-hpc/tutti/internal/transport"
	"github.com/tutti-hpc/tutti/internal/transport/mesh"
)

// transfer starts messages through the network, waits for them, or both.
func (x *Executor) transfer(in *instruction) (err error) {
	var done bool
	switch in.op {
	case opPost:
		_, err = x.post(in, 0)
		return err
	case opExchange:
		done, err = x.post(in, x.polls())
	}
	if !done && err == nil {
		err = x.awaitBatch(in)
	}
	if err == nil && in.message == transport.All {
		x.posted = nil
	}
	return err
}

// polls returns for how long polling may stay in C, where nothing serves the rings.
func (x *Executor) polls() int {
	if len(x.pushes) > 0 {
		return min(x.waiter.Polls(), 8)
	}
	return x.waiter.Polls()
}

func (x *Executor) post(in *instruction, polls int) (done bool, err error) {
	x.posted = in
	if done, err = in.batch.Start(x.Call.Signature, &x.buffers, polls); err != nil {
		return false, cmp.Or(x.mesh.Dead(), x.batchError(err))
	}
	return done, nil
}

func (x *Executor) awaitBatch(in *instruction) error {
	x.stuck, x.waiter.Polled = position{awaiting: in}, true
	for {
		done, moved, err := x.poll(int(in.message), x.polls())
		switch {
		case err != nil:
			return err
		case done:
			x.waiter.Reset()
			return nil
		case x.pump() || moved:
			x.waiter.Reset()
		default:
			if err := x.waiter.Yield(); err != nil {
				return err
			}
		}
	}
}

// poll advances the batch that is under way.
func (x *Executor) poll(message, polls int) (done, moved bool, err error) {
	if done, moved, err = x.posted.batch.Poll(message, polls); err != nil {
		return false, moved, x.batchError(err)
	}
	if moved && x.posted.n >= mesh.FlowBytes {
		x.mesh.Flow()
	}
	return done, moved, nil
}

func (x *Executor) batchError(err error) error {
	x.stuck = x.posted.position(x.posted.batch.Stuck())
	if d, ok := errors.AsType[transport.Disagreement](err); ok {
		return mismatch(d.Own, d.Peer)
	}
	return err
}

// position returns that of a message of the instruction's batch.
func (in *instruction) position(message int) position {
	m := &in.batch.messages[message]
	return position{step: in.step, peer: m.Peer, sending: m.Send}
}

// where returns the transfer that the run is waiting for, or has failed in.
func (x *Executor) where() position {
	in := x.stuck.awaiting
	if in == nil {
		return x.stuck
	}
	message := int(in.message)
	if message == transport.All {
		message = in.batch.Stuck()
	}
	at := in.position(message)
	at.awaiting = in
	return at
}
