package onhost

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestRaceFollowsTheFasterWay(t *testing.T) {
	var (
		r    laps
		lend bool
	)
	// share runs calls that take the given times, one in four held up, and returns the part that was lent.
	share := func(ring, kernel time.Duration) float64 {
		const calls = 4000
		lent := 0
		for i := range calls {
			elapsed := ring
			if lend {
				elapsed, lent = kernel, lent+1
			}
			if i%4 == 1 {
				elapsed += 1000
			}
			lend = r.note(lend, elapsed)
		}
		return float64(lent) / calls
	}
	require.Less(t, share(20, 30), 0.03)
	require.Greater(t, share(40, 30), 0.97, "the ring has become slow")
	require.Less(t, share(20, 30), 0.1, "the ring has become fast again, which only a retry shows")
}
