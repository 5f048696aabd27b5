package comm

import (
	"time"

	"github.com/tutti-hpc/tutti/internal/host"
)

// escortedBytes is the length from which an attached rank lends a message, so that its receiver needs no help.
// The escort may share a core with an MPI call that spins, and then moves one ringful in each time slice.
const escortedBytes = 128 << 10

// escort has a goroutine advance the rank's requests for as long as there are any, if the program may block in MPI meanwhile.
func (s *Station) escort() {
	if !s.Attached || s.escorting.Load() || s.escorting.Swap(true) {
		return
	}
	go func() {
		for {
			time.Sleep(time.Millisecond) // most requests end without help
			open := true
			for last := time.Now(); open && time.Since(last) < 50*time.Microsecond; host.Yield() {
				var moved bool
				if moved, open = s.escortOnce(); moved {
					last = time.Now()
				}
			}
			if open {
				continue
			}
			// A request that began just now has counted on this goroutine.
			s.escorting.Store(false)
			if _, open = s.escortOnce(); !open || s.escorting.Swap(true) {
				return
			}
		}
	}()
}

func (s *Station) escortOnce() (moved, open bool) {
	for _, c := range s.live() {
		some, unfinished := c.box.Escort(!s.Hub.Unattended)
		moved, open = moved || some, open || unfinished
	}
	return moved, open
}
