package mail

import (
	"context"
	"time"
	"unsafe"
)

// Exchange sends one message and receives another, and returns when both are done. Either may be nil.
func (b *Box) Exchange(ctx context.Context, send, receive *Message) (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var requests [2]*Request
	for i, m := range [...]*Message{sending: send, receiving: receive} {
		if m != nil {
			if requests[i], err = b.start(verb(i), m); err != nil {
				return err
			}
		}
	}
	for _, r := range requests {
		if r != nil {
			if err := r.wait(ctx, &r.waiter); err != nil {
				return err
			}
			b.spare = append(b.spare, r)
		}
	}
	return nil
}

// Probe returns the sender, tag and length of a message that a receive of m would
// match. If wait is false and there is none, found is false. One of another element type
// is found, with no length and with an error that leaves the communicator alive.
func (b *Box) Probe(ctx context.Context, m Message, wait bool) (_ Message, found bool, _ error) {
	if !wait {
		b.mesh.Policy.Attend()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	r, err := b.start(probing, &m)
	if err != nil {
		return m, false, err
	}
	if wait {
		err = r.wait(ctx, &r.waiter)
	} else if found, err = r.test(); !found {
		b.withdraw(r)
	}
	if err != nil {
		return m, false, err
	}
	if b.spare = append(b.spare, r); r.done && r.Kind != m.Kind {
		r.Bytes = 0
		return r.Message, true, r.otherType(r.Kind, m.Kind)
	}
	return r.Message, r.done, nil
}

// ReceiveAny receives a message of any length into the memory that allocate makes for its elements.
func (b *Box) ReceiveAny(ctx context.Context, m Message, allocate func(n int) unsafe.Pointer) (Message, error) {
	m.allocate = allocate
	r, err := b.StartReceive(&m)
	if err == nil {
		err = r.Wait(ctx)
	}
	if err != nil {
		return m, err
	}
	return r.Message, nil
}

// StartSend begins to send a message.
func (b *Box) StartSend(m *Message) (*Request, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.start(sending, m)
}

// StartReceive begins to receive a message.
func (b *Box) StartReceive(m *Message) (*Request, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.start(receiving, m)
}

// Wait returns when the transfer is done.
func (r *Request) Wait(ctx context.Context) error {
	r.box.mu.Lock()
	defer r.box.mu.Unlock()
	if r.done {
		return nil
	}
	w := r.newWaiter() // several goroutines may wait for one request
	return r.wait(ctx, &w)
}

// Test advances the transfer as far as it goes without waiting, and reports whether it is over.
func (r *Request) Test() (bool, error) {
	r.box.mesh.Policy.Attend()
	r.box.mu.Lock()
	defer r.box.mu.Unlock()
	return r.test()
}

// Received describes the message of a receive that is done.
func (r *Request) Received() (Message, bool) {
	r.box.mu.Lock()
	defer r.box.mu.Unlock()
	return r.Message, r.done
}

func (r *Request) test() (bool, error) {
	b := r.box
	if b.referee != nil {
		return r.done || r.finish(false), nil
	}
	if !r.done {
		b.advance(idle)
	}
	if r.done {
		return true, nil
	}
	if b.mesh.Failed() {
		return true, b.fail(b.mesh.Cause())
	}
	err := b.mesh.Check()
	if err == nil && r.verb != probing && r.Peer != AnyRank { // a rank that only tests may yet send to itself
		if r.tested.IsZero() {
			r.tested = time.Now()
		}
		err = r.hopeless(time.Since(r.tested))
	}
	if err != nil {
		return true, b.fail(r.blame(err))
	}
	return false, nil
}
