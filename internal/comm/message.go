package comm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/mail"
	"github.com/tutti-hpc/tutti/internal/trace"
)

// Side is one direction of a point-to-point call.
type Side struct {
	mail.Message
	elem    *element
	sending bool
}

// NewSide describes the sending or receiving of data.
func NewSide[T any](sending bool, data []T, peer, tag int) Side {
	e := elementOf(reflect.TypeFor[T]())
	return Side{elem: e, sending: sending, Message: mail.Message{
		Peer: peer, Tag: tag, Kind: e.kind, ElemBytes: max(e.size, 1), Data: unsafe.Pointer(unsafe.SliceData(data)), Bytes: len(data) * e.size,
	}}
}

// vet checks the sides of a call, of which either may be nil.
func (c *Comm) vet(name string, send, receive *Side) error {
	if c == nil || c.mesh == nil || c.recording != nil {
		return c.refusal(name)
	}
	for _, s := range [...]*Side{send, receive} {
		switch {
		case s == nil:
		case s.elem.err != nil:
			return c.reject(name, s.elem.err)
		case s.sending && (s.Peer == mail.AnyRank || s.Tag == mail.AnyTag):
			return c.reject(name, errors.New("AnyRank and AnyTag are for receives: a send names its peer and its tag"))
		case s.Peer == mail.AnyTag || s.Tag == mail.AnyRank:
			return c.reject(name, errors.New("AnyTag stands for a tag, and AnyRank for a peer: the two are swapped"))
		case (s.Peer < 0 || s.Peer >= c.Size()) && s.Peer != mail.AnyRank:
			return c.reject(name, fmt.Errorf("the peer is %d, but the ranks are 0 to %d", s.Peer, c.Size()-1))
		case (s.Tag < 0 || s.Tag > math.MaxInt32) && s.Tag != mail.AnyTag:
			return c.reject(name, fmt.Errorf("the tag is %d, but tags are 0 to %d", s.Tag, math.MaxInt32))
		}
	}
	if send != nil && receive != nil {
		if s, r := uintptr(send.Data), uintptr(receive.Data); max(s, r) < min(s+uintptr(send.Bytes), r+uintptr(receive.Bytes)) {
			return c.reject(name, errors.New("dst and src overlap"))
		}
	}
	return nil
}

// reject is blame for bad arguments, of which a check must hear even if the caller drops the error.
func (c *Comm) reject(name string, err error) error {
	c.box.Refuse(name, err)
	return c.blame(name, err)
}

func (s *Side) message() *mail.Message {
	if s == nil {
		return nil
	}
	return &s.Message
}

// Exchange sends and receives, and returns when both are done. Either side, and ctx, may be nil.
func (c *Comm) Exchange(ctx context.Context, name string, send, receive *Side) error {
	if err := c.vet(name, send, receive); err != nil {
		return err
	}
	if ctx != nil && ctx.Err() != nil {
		return c.blame(name, context.Cause(ctx))
	}
	if c.log.On() {
		return c.traceMessages(name, send, receive, trace.Receive, func() error { return c.box.Exchange(ctx, send.message(), receive.message()) })
	}
	return c.box.Exchange(ctx, send.message(), receive.message())
}

// Post is [Comm.Exchange] without the waiting. It returns a request for each side that is not nil.
func (c *Comm) Post(name string, send, receive *Side) (requests [2]*mail.Request, err error) {
	if err = c.vet(name, send, receive); err != nil {
		return requests, err
	}
	if !c.log.On() {
		return c.post(send, receive)
	}
	err = c.traceMessages(name, send, receive, trace.Posted, func() (err error) {
		requests, err = c.post(send, receive)
		return err
	})
	return requests, err
}

func (c *Comm) post(send, receive *Side) (requests [2]*mail.Request, err error) {
	if send != nil {
		requests[0], err = c.box.StartSend(&send.Message)
	}
	if err == nil && receive != nil {
		requests[1], err = c.box.StartReceive(&receive.Message)
	}
	c.proc.escort()
	return requests, err
}

// Probe describes a message that receive would match. If wait is false and there is none, found is false.
func (c *Comm) Probe(ctx context.Context, receive *Side, wait bool) (m mail.Message, found bool, err error) {
	if err := c.vet("probe", nil, receive); err != nil {
		return m, false, err
	}
	return c.box.Probe(ctx, receive.Message, wait)
}

// ReceiveAny receives a message of any length into a new slice.
func ReceiveAny[T any](ctx context.Context, c *Comm, from, tag int) (data []T, m mail.Message, err error) {
	receive := NewSide[T](false, nil, from, tag)
	if err := c.vet("recv", nil, &receive); err != nil {
		return nil, m, err
	}
	take := func() (err error) {
		receive.Message, err = c.box.ReceiveAny(ctx, receive.Message, func(n int) unsafe.Pointer {
			data = make([]T, n)
			return unsafe.Pointer(unsafe.SliceData(data))
		})
		return err
	}
	if c.log.On() {
		err = c.traceMessages("recv", nil, &receive, trace.Receive, take)
	} else {
		err = take()
	}
	if err != nil {
		return nil, receive.Message, err
	}
	return data, receive.Message, nil
}
