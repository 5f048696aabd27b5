package comm

import (
	"cmp"
	"time"
)

// Apart returns a communicator of the same ranks for code that may be faulty. Its waits end after timeout,
// unless the job has a time-out of its own. If unshared, all its messages go through MPI where there is one.
func (c *Comm) Apart(unshared bool, timeout time.Duration) (*Comm, error) {
	const name = "dup"
	if err := c.enter(name); err != nil {
		return nil, err
	}
	defer c.exit()
	whyNot := c.proc.noShared
	if unshared && !c.layout.InProcess {
		whyNot = cmp.Or(whyNot, "point-to-point was asked for")
	}
	apart, err := c.split(name, 0, 0, whyNot)
	if err == nil {
		apart.SetTimeout(cmp.Or(c.proc.policy.Timeout, timeout))
	}
	return apart, err
}

// SetTimeout gives a communicator that has not been used yet a time-out of its own.
func (c *Comm) SetTimeout(timeout time.Duration) {
	policy := c.proc.policy
	policy.Timeout = timeout
	c.mesh.Policy = &policy
	c.exec.SetPolicy(&policy)
}

// Timeout returns how long a wait may last in which nothing moves, or 0 for no limit.
func (c *Comm) Timeout() time.Duration { return c.mesh.Policy.Timeout }
