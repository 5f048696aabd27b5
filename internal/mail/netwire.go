package mail

import (
	"github.com/tutti-hpc/tutti/internal/network"
	"github.com/tutti-hpc/tutti/internal/transport/mesh"
)

// A netWire leads to a peer through MPI.
type netWire struct {
	mesh *mesh.Mesh
	peer *network.Peer
}

func (w netWire) mail(r *Request) network.Mail {
	return network.Mail{Data: r.Data, Bytes: r.Bytes, Label: r.envelope().label(), Foreign: w.mesh.Region(r.Data, r.Bytes) != nil}
}

func (w netWire) push(r *Request) (moved, written bool, err error) { return w.peer.Push(w.mail(r)) }
func (w netWire) press(uint64) error                               { return w.peer.Press() }
func (w netWire) released() uint64                                 { return w.peer.Released() }
func (w netWire) pull(r *Request) (moved, done bool, err error)    { return w.peer.Pull(w.mail(r)) }
func (w netWire) hold(allowed uint64) error                        { return w.peer.Hold(allowed) }
func (w netWire) revoke()                                          {}

func (w netWire) peek(uint64) (envelope, bool) {
	m, alone, found := w.peer.Peek()
	return labelled(m.Label, m.Bytes, alone), found
}
