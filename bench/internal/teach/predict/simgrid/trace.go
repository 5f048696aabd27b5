package simgrid

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"

	"github.com/tutti-hpc/tutti/internal/plan/cost"
)

// traceList names the file that lists the traces.
const traceList = "traces.txt"

// maxMessages bounds a call. SimGrid takes minutes for so many.
const maxMessages = 1 << 22

// writeTraces writes a replay trace for each rank. SimGrid knows nothing of reductions and copies, so a rank sleeps for them.
func writeTraces(dir string, s *cost.Schedule, m cost.Model) error {
	if n := s.Counts().Total.Messages; n > maxMessages {
		return fmt.Errorf("the call has %d messages, past the limit of %d for SimGrid", n, maxMessages)
	}
	var list, trace bytes.Buffer
	for rank := range s.Ranks() {
		trace.Reset()
		fmt.Fprintf(&trace, "%d init\n", rank)
		for step := range s.Steps(rank) {
			for i, messages := range [][]cost.Message{step.Recvs, step.Sends} {
				for _, msg := range messages {
					if msg.Bytes > math.MaxInt32 {
						return fmt.Errorf("a message has %d bytes, and SimGrid takes less than 2 GiB", msg.Bytes)
					}
					// The tag is 0, and the type 6 is MPI_BYTE.
					fmt.Fprintf(&trace, "%d %s %d 0 %d 6\n", rank, [...]string{"irecv", "isend"}[i], msg.Peer, msg.Bytes)
				}
			}
			if len(step.Recvs)+len(step.Sends) > 0 {
				fmt.Fprintf(&trace, "%d waitall\n", rank)
			}
			if work := (cost.Path{Reduced: float64(step.Reduced), Copied: float64(step.Copied)}).Time(m); work > 0 {
				fmt.Fprintf(&trace, "%d sleep %g\n", rank, work)
			}
		}
		fmt.Fprintf(&trace, "%d finalize\n", rank)
		name := "rank" + strconv.Itoa(rank) + ".txt"
		list.WriteString(name + "\n")
		if err := os.WriteFile(filepath.Join(dir, name), trace.Bytes(), 0o600); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, traceList), list.Bytes(), 0o600)
}
