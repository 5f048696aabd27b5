package collective_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/algo/ring"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
)

var repeats = program("repeats", func(c *collective.Comm) error {
	x, y := make([]float32, 1<<16), make([]float32, 1<<16)
	counts, peer := []int{3, 3}, 1-c.Rank()
	huge, small := slices.Repeat([]float64{math.MaxFloat64}, 1<<11), make([]int8, 100)
	handle, err := c.Prepare(func(c *collective.Comm) error {
		return errors.Join(collective.Broadcast(c, x, 0), collective.Allgatherv(c, x[:6], counts, y[:3]))
	})
	if err != nil {
		return err
	}
	round := func() error {
		return errors.Join(
			collective.Allreduce(c, x[:2], y[:2], collective.Sum), collective.Allreduce(c, x, x, collective.Max, collective.Using(ring.Allreduce)),
			collective.Alltoall(c, x, y), collective.Alltoallv(c, x[:6], counts, y[:6], counts), collective.Barrier(c), handle.Run(),
			collective.Allreduce(c, x, y, collective.Avg), collective.Allreduce(c, huge, huge, collective.Avg), collective.Scan(c, small, small, collective.Avg),
			collective.Sendrecv(c, x, peer, y, peer, 0), collective.Sendrecv(c, x[:1], peer, y[:1], peer, 0))
	}
	// The runtime allocates now and then, and so does a wait that gets long, so the calmest stretch counts.
	least := ^uint64(0)
	for range 20 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range 20 {
			if err := round(); err != nil {
				return err
			}
		}
		runtime.ReadMemStats(&after)
		least = min(least, after.Mallocs-before.Mallocs)
	}
	return same("allocations", least, 0)
})

func TestRepeatedCallsAllocateNothing(t *testing.T) {
	everywhere(t, repeats, 2, "plain", "p2p", "apart")
}

// footprint returns the bytes of the live heap and of the resident set, and the number of mappings and open files.
func footprint() (f [4]int) {
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	statm, _ := os.ReadFile("/proc/self/statm") // where there is no /proc, the heap alone counts
	maps, _ := os.ReadFile("/proc/self/maps")
	files, _ := os.ReadDir("/proc/self/fd")
	var size, resident int
	_, _ = fmt.Sscan(string(statm), &size, &resident)
	return [4]int{int(stats.HeapAlloc), resident * os.Getpagesize(), strings.Count(string(maps), "\n"), len(files)}
}

// flat makes sure that the last nine tenths of many rounds leave nothing behind.
func flat(rounds int, round func(c *collective.Comm, i int) error) body {
	return func(c *collective.Comm) error {
		var early [4]int
		for i := range rounds {
			if err := round(c, i); err != nil {
				return err
			}
			if i == rounds/10 {
				early = footprint()
			}
		}
		late := footprint()
		for i, slack := range [4]int{2 << 20, 16 << 20, 50, 5} {
			if late[i] > early[i]+slack {
				return fmt.Errorf("heap, resident set, mappings and files grew from %v to %v", early, late)
			}
		}
		return collective.Barrier(c)
	}
}

var (
	manyCalls = program("many calls", func(c *collective.Comm) error {
		x, y := make([]int32, 20_000), make([]int32, 20_000)
		return flat(100_000, func(c *collective.Comm, i int) error {
			switch n := int(mix(uint64(i)) % 5000); i % 4 {
			case 0:
				return collective.Allreduce(c, x[:n], y[:n], collective.Sum)
			case 1:
				return collective.Alltoall(c, x[:2*n], y[:2*n])
			case 2:
				return collective.Allgatherv(c, x[:n+3], []int{n, 3}, y[:[]int{n, 3}[c.Rank()]])
			default:
				return collective.Sendrecv(c, x[:n], 1-c.Rank(), y[:n], 1-c.Rank(), i)
			}
		})(c)
	})
	manySplits = program("many splits", flat(1000, func(c *collective.Comm, i int) error {
		sub, err := c.Split(c.Rank()%(1+i%2), -c.Rank())
		if err != nil {
			return err
		}
		x := make([]byte, 100_000)
		return errors.Join(collective.Allreduce(sub, x, x, collective.Sum), sub.Free())
	}))
	manyAllocs = program("many allocs", flat(1000, func(c *collective.Comm, _ int) error {
		x, err := collective.Alloc[byte](c, 100_000)
		return errors.Join(err, collective.Allreduce(c, x, x, collective.Sum), collective.Release(c, x))
	}))
)

func TestMemoryStaysFlat(t *testing.T) {
	if testing.Short() {
		return // the race detector's own memory grows
	}
	for _, name := range []string{manyCalls, manySplits, manyAllocs} {
		t.Run(name, func(t *testing.T) {
			require.NoError(t, inProcess(name, "plain", 2))
			mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
				launch(t, l, name, "plain", 2).RequireComplete(t, 2)
				launch(t, l, name, "p2p", 2).RequireComplete(t, 2)
			})
		})
	}
}
