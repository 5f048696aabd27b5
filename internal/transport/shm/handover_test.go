package shm

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

// streamedShare makes copies at the given prices, and returns the share that were streamed.
func streamedShare(t *trial, copies int, cached, streamed float32) float64 {
	count := 0
	for range copies {
		stream, timed := t.next()
		price := cached
		if stream {
			price = streamed
			count++
		}
		if timed {
			t.note(price)
		}
	}
	return float64(count) / float64(copies)
}

func TestTrialFollowsARankThatIsMoved(t *testing.T) {
	var tr trial
	for _, place := range []struct {
		name                    string
		cached, streamed, share float32
	}{
		{"on another die", 10, 1, 1},
		{"on the same die", 1.5, 1, 0},
		{"on another die again", 3, 1, 1},
		{"on the same core", 1, 4, 0},
	} {
		streamedShare(&tr, 2*longestPause, place.cached, place.streamed)
		require.InDelta(t, place.share, streamedShare(&tr, 10_000, place.cached, place.streamed), 0.01, place.name)
	}
}

func TestTrialSoonMendsAWrongVerdict(t *testing.T) {
	tr := trial{pause: longestPause}
	require.InDelta(t, 0.5, streamedShare(&tr, 2, 1000, 4), 0, "an interrupt in the cached copy")
	require.True(t, tr.stream)
	streamedShare(&tr, shortestPause+2, 1, 4)
	require.False(t, tr.stream)
}

func TestHandoverCopiesEitherWay(t *testing.T) {
	was := mayStream
	mayStream = true
	t.Cleanup(func() { mayStream = was })
	for _, n := range []int{shortestStreamed - 1, shortestStreamed, 4096, 10_001, 32 << 10, 128<<10 + 7} {
		var h handover
		src, dst := make([]byte, n), make([]byte, n+line)
		for i := range 3 * shortestPause {
			_, err := rand.NewChaCha8([32]byte{byte(i)}).Read(src)
			require.NoError(t, err)
			h.copy(unsafe.Pointer(&dst[0]), unsafe.Pointer(&src[0]), n)
			require.True(t, bytes.Equal(src, dst[:n]), "copy %d of %d bytes", i, n)
		}
		require.Equal(t, make([]byte, line), dst[n:])
		require.Equal(t, n >= shortestStreamed, h != handover{}, "a trial of %d bytes", n)
	}
}
