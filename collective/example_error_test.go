package collective_test

import (
	"errors"
	"fmt"

	"github.com/tutti-hpc/tutti/collective"
)

// Rank 1 passes a longer slice than the root, and finds out when the message comes.
func ExampleError() {
	_ = collective.Run(func(c *collective.Comm) error {
		buf := make([]int, 1+c.Rank())
		err := collective.Broadcast(c, buf, 0)
		if failed, ok := errors.AsType[*collective.Error](err); ok && c.Rank() == 1 {
			fmt.Println(failed.Op, "rank", failed.Rank, "peer", failed.Peer, "step", failed.Step)
			fmt.Println(errors.Is(err, collective.ErrMismatch), errors.Is(collective.Barrier(c), collective.ErrDead))
		}
		return err
	}, collective.Ranks(2), collective.InProcess())
	// Output:
	// broadcast rank 1 peer 0 step 1
	// true true
}
