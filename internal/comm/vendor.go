package comm

import "github.com/tutti-hpc/tutti/internal/transport/mpi"

// Vendor returns the MPI communicator of the same ranks, for calling the library's
// own collectives. All ranks must call it, with no other goroutine in Tutti.
// It is nil for ranks that are goroutines.
func (c *Comm) Vendor() (*mpi.Comm, error) {
	if err := c.Enter("vendor"); err != nil {
		return nil, err
	}
	defer c.Exit()
	if c.runner.Layout.InProcess {
		return nil, nil
	}
	if c.vendor != nil {
		return c.vendor, nil
	}
	members := make([]int, c.Size())
	for i, peer := range c.mesh.Peers {
		members[i] = int(peer.World)
	}
	// MPI lets nothing else of this rank advance meanwhile, so the ranks meet first.
	err := c.Ranks("vendor").Barrier()
	if err == nil {
		c.vendor, err = c.proc.Hub.Subset(members)
	}
	return c.vendor, err
}
