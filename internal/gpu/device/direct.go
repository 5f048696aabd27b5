package device

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/plan/form"
)

// direct carries messages between ranks of one process, without waiting for a device.
//
// A sender offers an address, with an event that marks the start of its step. The
// receiver queues its read behind that event, and records another behind the read.
// The sender queues the rest of its work behind that one. An event is waited for only
// after it has been recorded, so streams can never wait for each other in a circle.
type direct struct {
	*executor
	switchboard *switchboard
	ready       *cuda.Event
	readable    map[*cuda.Device]bool // by this device's kernels
	links       map[transfer]*link
}

// A switchboard is what the ranks of one communicator have in common.
type switchboard struct {
	mu      sync.Mutex
	links   map[[2]int]*link // by sender and receiver
	events  []*cuda.Event    // a peer may wait for one after its owner has closed
	joined  int
	endings []ending // of the ranks that have closed
}

// A link is one direction between two ranks.
type link struct {
	mu      sync.Mutex
	offers  []offer
	pending atomic.Int32 // offers whose read has not been queued
	read    *cuda.Event  // on the receiver's stream, behind the latest read
}

type offer struct {
	header
	at      cuda.Ptr
	device  *cuda.Device
	ready   *cuda.Event
	foreign bool // other code's memory may be closed to peers even where the device's is open
}

var switchboards sync.Map // communicator's ID to *switchboard, until all of its ranks have it

func (d *direct) open(seats []seat) (err error) {
	found, _ := switchboards.LoadOrStore(d.mesh.ID, &switchboard{links: map[[2]int]*link{}})
	d.switchboard, d.links, d.readable = found.(*switchboard), map[transfer]*link{}, map[*cuda.Device]bool{}
	d.switchboard.mu.Lock()
	if d.switchboard.joined++; d.switchboard.joined == len(seats) {
		switchboards.Delete(d.mesh.ID)
	}
	d.switchboard.mu.Unlock()
	for _, s := range seats {
		peer, err := d.device.Driver.Open(s.Index)
		if err != nil {
			return err
		}
		if _, known := d.readable[peer]; !known {
			d.readable[peer], _ = d.device.Reach(peer) // a device has room for few peers, and copies work without
		}
	}
	d.ready, err = d.newEvent()
	return err
}

func (d *direct) newEvent() (*cuda.Event, error) {
	e, err := d.device.NewEvent()
	if err == nil {
		d.switchboard.mu.Lock()
		defer d.switchboard.mu.Unlock()
		d.switchboard.events = append(d.switchboard.events, e)
	}
	return e, err
}

// close leaves to the last rank what peers may use. After a failure their streams may still read this rank's memory.
func (d *direct) close(end ending) (err error) {
	if end.idle && !end.dead {
		err, end.reclaim = end.reclaim(), nil
	}
	h := d.switchboard
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.endings = append(h.endings, end); len(h.endings) < len(d.mesh.Peers) {
		return err
	}
	for _, e := range h.events {
		err = errors.Join(err, e.Close())
	}
	stuck := slices.ContainsFunc(h.endings, func(e ending) bool { return !e.idle })
	for _, e := range h.endings {
		if e.reclaim != nil && !stuck {
			err = errors.Join(err, e.reclaim())
		}
	}
	return err
}

func (d *direct) link(t transfer) *link {
	if l := d.links[t]; l != nil {
		return l
	}
	ends := [2]int{t.peer, d.mesh.Rank}
	if t.sending {
		ends = [2]int{d.mesh.Rank, t.peer}
	}
	d.switchboard.mu.Lock()
	defer d.switchboard.mu.Unlock()
	if d.switchboard.links[ends] == nil {
		d.switchboard.links[ends] = new(link)
	}
	d.links[t] = d.switchboard.links[ends]
	return d.links[t]
}

func (d *direct) carry(s *step) error {
	if err := d.offer(s.sends); err != nil {
		return err
	}
	done := 0 // of the free operations
	for i := range s.rest {
		in := &s.rest[i]
		if !in.receives() {
			continue
		}
		if upTo := min(i, s.free); done < upTo {
			if err := d.apply(s.rest[done:upTo]); err != nil {
				return err
			}
			done = upTo
		}
		if err := d.take(in, i < s.free); err != nil {
			return err
		}
		if i < s.free {
			done++
		}
	}
	if err := d.apply(s.rest[done:s.free]); err != nil {
		return err
	}
	for _, r := range s.lanes {
		if r.sending {
			if err := d.awaitReads(r.peer); err != nil {
				return err
			}
		}
	}
	d.stuck.peer = nobody
	return d.apply(s.rest[s.free:])
}

func (d *direct) offer(sends []instruction) error {
	if len(sends) == 0 {
		return nil
	}
	if err := d.stream.Record(d.ready); err != nil {
		return err
	}
	for i := range sends {
		in := &sends[i]
		l := d.link(transfer{in.peer, true})
		l.mu.Lock()
		l.offers = append(l.offers, offer{d.header(in), d.at(in.a), d.device, d.ready, d.foreign})
		l.pending.Add(1)
		l.mu.Unlock()
	}
	return nil
}

// take queues the read of a message. If now is set it carries out the whole receive, and otherwise it lands the message.
func (d *direct) take(in *instruction, now bool) error {
	d.stuck = transfer{peer: in.peer}
	l := d.link(d.stuck)
	if err := d.await(func() (bool, error) { return l.pending.Load() > 0, nil }); err != nil {
		return err
	}
	l.mu.Lock()
	o := l.offers[0]
	l.offers = slices.Delete(l.offers, 0, 1)
	l.mu.Unlock()
	own := d.header(in)
	// A sender that has failed no longer guards its buffer.
	if err := cmp.Or(own.agrees(&o.header), d.mesh.Check()); err != nil {
		return err
	}
	err := d.stream.Wait(o.ready)
	if err == nil && l.read == nil {
		l.read, err = d.newEvent()
	}
	if err != nil {
		return err
	}
	landed := false
	switch {
	case now && in.kind == form.Recv:
		err = d.stream.CopyFrom(d.at(in.dst), o.device, o.at, in.bytes)
	case now && (o.device == d.device || d.readable[o.device] && !o.foreign):
		err = d.consume(in, o.at)
	default:
		landed, err = true, d.stream.CopyFrom(d.at(in.landing), o.device, o.at, in.bytes)
	}
	if err == nil {
		err = d.stream.Record(l.read)
	}
	if err != nil {
		return err
	}
	if l.pending.Add(-1); now && landed {
		return d.consume(in, d.at(in.landing))
	}
	return nil
}

// awaitReads puts the rank's later work behind a peer's reads of all that it has been offered.
func (d *direct) awaitReads(peer int) error {
	d.stuck = transfer{peer, true}
	l := d.link(d.stuck)
	if err := d.await(func() (bool, error) { return l.pending.Load() == 0, nil }); err != nil {
		return err
	}
	return d.stream.Wait(l.read)
}
