package result_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tutti-hpc/tutti/bench/internal/result"
)

func TestPoolJoinsOnlyFinishedRepeatsOfOneCombination(t *testing.T) {
	run := func(repeat int, settings, library string, time float64) result.Run {
		return result.Run{
			Header: result.Header{Ranks: 2, Repeat: repeat, MPI: &result.Library{Version: library}},
			Cases:  []result.Case{{Series: result.Series{Settings: settings}, Samples: []float64{time}}},
			End:    &result.End{},
		}
	}
	cut := run(4, "A=1", "one", 5)
	cut.End = nil
	var samples [][]float64
	for _, pooled := range result.Pool([]result.Run{
		run(1, "A=1", "one", 1), run(1, "A=2", "one", 2), run(2, "A=1", "one", 3), run(3, "A=1", "other", 4), cut,
		run(0, "", "one", 6), run(0, "", "one", 7),
	}) {
		samples = append(samples, pooled.Cases[0].Samples)
	}
	assert.Equal(t, [][]float64{{1, 3}, {2}, {4}, {5}, {6}, {7}}, samples)
}

func TestPoolKeepsMethodsApartAndPrefersQuietLaunches(t *testing.T) {
	run := func(clock string, busy bool, time float64) result.Run {
		return result.Run{Header: result.Header{Repeat: 1, Clock: clock}, Cases: []result.Case{{Busy: busy, Samples: []float64{time}}}, End: &result.End{}}
	}
	pooled := result.Pool([]result.Run{
		run("", true, 1), run("", true, 2), run(result.NativeClock, true, 3), run(result.NativeClock, false, 4), run(result.NativeClock, true, 5),
	})
	assert.Equal(t, []result.Case{{Busy: true, Pooled: true, Samples: []float64{1, 2}}}, pooled[0].Cases)
	assert.Equal(t, []result.Case{{Pooled: true, Samples: []float64{4}}}, pooled[1].Cases)
}
