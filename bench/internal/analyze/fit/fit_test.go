package fit

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// curve samples time at the powers of two from 8 B to 64 MiB.
func curve(time func(bytes float64) float64) []Point {
	var points []Point
	for n := 8.0; n <= 64<<20; n *= 2 {
		points = append(points, Point{Bytes: n, Time: time(n)})
	}
	return points
}

func plain(n float64) float64 { return 2 + n/1e4 }

// from adds extra to the plain curve at a size and above.
func from(size float64, extra func(n float64) float64) func(float64) float64 {
	return func(n float64) float64 {
		if n < size {
			return plain(n)
		}
		return plain(n) + extra(n)
	}
}

func TestAlphaBeta(t *testing.T) {
	points := curve(plain)
	points[3].Time *= 9
	points[20].Time *= 3
	points = append(points, Point{Bytes: 5, Time: math.NaN()}, points[0])
	line, err := AlphaBeta(points)
	require.NoError(t, err)
	require.InEpsilon(t, 2, line.Alpha, 0.02)
	require.InEpsilon(t, 1e-4, line.Beta, 0.02)
	require.True(t, line.SeesAlpha && line.SeesBeta)
	require.Less(t, line.Error, 0.02)

	small, err := AlphaBeta(curve(plain)[:5])
	require.NoError(t, err)
	require.True(t, small.SeesAlpha && !small.SeesBeta)

	large, err := AlphaBeta(curve(func(n float64) float64 { return math.Pow(n, 1.1) })[18:])
	require.NoError(t, err)
	require.Zero(t, large.Alpha)
	require.True(t, !large.SeesAlpha && large.SeesBeta)

	_, err = AlphaBeta([]Point{{Bytes: 8, Time: 1}, {Bytes: 8, Time: 2}, {Bytes: 16, Time: 2}})
	require.ErrorIs(t, err, ErrTooFew)
}

func TestJumps(t *testing.T) {
	for name, c := range map[string]struct {
		time func(float64) float64
		want []float64
	}{
		"line":      {plain, nil},
		"handshake": {from(4096, func(float64) float64 { return 1.5 }), []float64{4096}},
		"cache":     {from(1<<20, func(n float64) float64 { return 2 * n / 1e4 }), nil},
		"spike":     {from(512, func(n float64) float64 { return map[float64]float64{512: 6, 1024: 14}[n] }), nil},
		"dip":       {from(512, func(n float64) float64 { return map[float64]float64{512: -1}[n] }), nil},
		"cold":      {from(0, func(n float64) float64 { return map[float64]float64{8: 5, 16: 4}[n] }), nil},
		"late switch": {from(0, func(n float64) float64 {
			if n <= 1<<20 {
				return 3 * n / 1e4
			}
			return 0
		}), []float64{2 << 20}},
	} {
		var got []float64
		for _, jump := range Jumps(curve(c.time)) {
			got = append(got, jump.After.Bytes)
		}
		require.Equal(t, c.want, got, name)
	}
}

func TestJumpWithinIntervalsIsNone(t *testing.T) {
	points := curve(from(4096, func(float64) float64 { return 1.5 }))
	for i, p := range points {
		points[i].Low, points[i].High = p.Time*0.7, p.Time*1.3
	}
	require.Empty(t, Jumps(points))
}

func TestJumpsInNoise(t *testing.T) {
	const curves = 400
	random := rand.New(rand.NewPCG(1, 2))
	count := func(time func(float64) float64, noise float64) (found int) {
		for range curves {
			if len(Jumps(curve(func(n float64) float64 { return time(n) * math.Exp(noise*random.NormFloat64()) }))) > 0 {
				found++
			}
		}
		return found
	}
	for _, noise := range []float64{0.02, 0.05, 0.1, 0.3} {
		require.LessOrEqual(t, count(plain, noise), curves/50, "noise %v", noise)
		require.LessOrEqual(t, count(from(1<<20, func(n float64) float64 { return n / 1e4 }), noise), curves/25, "a cache, and noise %v", noise)
	}
	require.GreaterOrEqual(t, count(from(4096, func(float64) float64 { return 2.4 }), 0.05), curves*9/10)
}

func TestCliffs(t *testing.T) {
	cliffs := Cliffs(curve(from(1<<20, func(n float64) float64 { return n / 1e4 })))
	require.Len(t, cliffs, 1)
	require.EqualValues(t, 1<<20, cliffs[0].After.Bytes)
	for _, factor := range []float64{1, 0.4, 3} { // none, a dip and a spike
		points := curve(plain)
		points[18].Time *= factor
		require.Empty(t, Cliffs(points), factor)
	}
}

func TestADoublingIsFoundAtEverySize(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	noisy := func(time func(float64) float64, noise float64) []Point {
		return curve(func(n float64) float64 { return time(n) * math.Exp(noise*random.NormFloat64()) })
	}
	for size := 64.0; size < 64<<20; size *= 2 {
		points := noisy(from(size, plain), 0.02)
		found := append(Jumps(points), Cliffs(points)...)
		require.NotEmpty(t, found, size)
		for _, jump := range found {
			require.Equal(t, size, jump.After.Bytes)
		}
	}
	alarms := 0
	for range 400 {
		alarms += len(Cliffs(noisy(plain, 0.1)))
	}
	require.LessOrEqual(t, alarms, 8)
}

func TestJumpAt(t *testing.T) {
	points := curve(from(4096, func(float64) float64 { return 4 }))
	for i := 0; i < 6; i += 2 { // too rough for Jumps
		points[i].Time *= 1.5
		points[i+13].Time *= 2
		points[i+18].Time *= 2
	}
	require.Empty(t, Jumps(points))
	for i, want := range map[int]bool{0: false, 8: false, 9: true, 10: false, 99: false} {
		_, got := JumpAt(points, i)
		require.Equal(t, want, got, i)
	}
}

func TestLineIgnoresACallOfNoBytes(t *testing.T) {
	line, err := AlphaBeta([]Point{{Time: 0.05}, {Bytes: 4, Time: 7}, {Bytes: 8, Time: 9}, {Bytes: 64, Time: 37}})
	require.NoError(t, err)
	assert.InEpsilon(t, 5, line.Alpha, 1e-6)
}
