package link

import (
	"context"

	"github.com/tutti-hpc/tutti/bench/internal/pipeline/gpipe"
	"github.com/tutti-hpc/tutti/internal/gpu/bootstrap"
	"github.com/tutti-hpc/tutti/internal/gpu/nccl"
	"github.com/tutti-hpc/tutti/internal/kernel"
)

// ncclLink is ncclSend and ncclRecv, beside the compute.
//
// NCCL runs the calls of a communicator one after the other, on whatever streams. With one, a
// stage's next receive would wait for its last send, and so for its compute. The boundaries between
// stages therefore belong to two communicators in turn, and a stage has one for each neighbour.
type ncclLink struct {
	*GPUFabric
	prepared map[transfer]*nccl.Prepared // so that only the warm-up pays for translating
}

type transfer struct {
	verb string
	side gpipe.Direction // in which the peer lies
	gpipe.Microbatch
}

func openNCCL(f *GPUFabric) (gpipe.Link, error) {
	for len(f.comms) < min(max(f.Place.Stages-1, 1), 2) {
		// Blocking is NCCL's default, and spares each call a thread.
		comms, err := nccl.Connect(context.Background(), f.c.Team(), nccl.Blocking, f.c.Device())
		if err != nil {
			return nil, err
		}
		f.comms = append(f.comms, comms...)
	}
	f.Facts.NCCL = f.comms[0].Library().String()
	l := &ncclLink{f, map[transfer]*nccl.Prepared{}}
	return l, l.greet()
}

// comm returns the communicator that is shared with a neighbour.
func (l *ncclLink) comm(peer int) *nccl.Comm { return l.comms[min(peer, l.Place.Stage)%2] }

// greet has NCCL connect the neighbours, which it does at their first message. That allocates, and
// may wait for the device, so it must be over before any kernel waits for a peer.
func (l *ncclLink) greet() error {
	for _, c := range l.comms {
		for _, side := range gpipe.Directions {
			peer, exists := l.Place.To(side)
			if !exists || l.comm(peer) != c {
				continue
			}
			call := nccl.Call{Collective: "sendrecv", Dst: l.Ports.In[1-side], Src: l.Ports.Out[side], Count: 1, Type: kernel.Float32, From: peer, To: peer}
			p, err := c.Prepare(call, l.toward[side])
			if err == nil {
				err = p.Start(context.Background())
			}
			if err == nil {
				err = p.Wait(context.Background())
			}
			if err != nil {
				return err
			}
		}
		if _, err := bootstrap.Gather(l.c.Team(), "greeted", nil); err != nil {
			return err
		}
	}
	return nil
}

func (l *ncclLink) start(t transfer) (err error) {
	p := l.prepared[t]
	if p == nil {
		peer, _ := l.Place.To(t.side)
		p, err = l.comm(peer).Prepare(nccl.Call{
			Collective: t.verb, Dst: l.Ports.Input(1-t.side, t.Microbatch), Src: l.Ports.Output(t.side, t.Microbatch),
			Count: t.Count * l.Ports.Sample, Type: kernel.Float32, From: peer, To: peer,
		}, l.toward[t.side])
		if err != nil {
			return err
		}
		l.prepared[t] = p
	}
	return p.Start(context.Background())
}

func (l *ncclLink) Receive(d gpipe.Direction, m gpipe.Microbatch) error {
	if err := l.start(transfer{"recv", 1 - d, m}); err != nil {
		return err
	}
	return l.order(l.toward[1-d], l.Ports.Stream)
}

func (l *ncclLink) Send(d gpipe.Direction, m gpipe.Microbatch) error {
	if err := l.order(l.Ports.Stream, l.toward[d]); err != nil {
		return err
	}
	return l.start(transfer{"send", d, m})
}

func (l *ncclLink) Finish() error {
	if err := l.gather(); err != nil {
		return err
	}
	return nccl.Wait(context.Background(), l.Ports.Stream, l.comms...)
}

func (*ncclLink) Begin([]gpipe.Microbatch) error { return nil }
func (*ncclLink) Advance()                       {}
