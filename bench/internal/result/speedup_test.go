package result

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func spoilt(c Case) Case {
	c.Wrong = new(int64(1))
	return c
}

func TestAStandInIsTheBaselineOnlyWithoutAValidVendor(t *testing.T) {
	ring, auto := timed("ring", "p2p", 12), timed(Auto, "shm", 2)
	isRing := func(r Row) bool { return r.Algorithm == "ring" }
	for want, point := range map[string][]Case{
		NCCL:   {ring, auto, timed(MPI, Vendor, 40), timed(NCCL, Vendor, 30)},
		MPI:    {ring, auto, timed(MPI, Vendor, 40), spoilt(timed(NCCL, Vendor, 30))},
		"ring": {auto, ring, {Algorithm: MPI, Skipped: "it cannot"}},
	} {
		assert.Equal(t, want, Baseline(Rows(point), isRing).Algorithm)
	}
	assert.Nil(t, Baseline(Rows([]Case{ring, auto}), nil))
	assert.Nil(t, Baseline(Rows([]Case{spoilt(ring), auto}), isRing))
}

func TestOnlyValidRowsHaveASpeedup(t *testing.T) {
	ours, vendor := timed("ring", "p2p", 2), timed(MPI, Vendor, 3)
	assert.InDelta(t, 1.5, ours.Figures().SpeedupOver(new(vendor.Figures())), 0)
	assert.True(t, math.IsNaN(ours.Figures().SpeedupOver(nil)))
	assert.True(t, math.IsNaN(ours.Figures().SpeedupOver(new(spoilt(vendor).Figures()))))
	assert.True(t, math.IsNaN(spoilt(ours).Figures().SpeedupOver(new(vendor.Figures()))))
}

func TestBestSpeedupTakesTheFastestOfEachSide(t *testing.T) {
	rows := Rows([]Case{
		spoilt(timed("lazy", "p2p", 1)), timed("ring", "p2p", 12), timed(Auto, "shm", 8), timed(MPI, Vendor, 4), timed(NCCL, Vendor, 2),
	})
	assert.InDelta(t, 0.25, BestSpeedup(rows).Value, 0)
	assert.True(t, math.IsNaN(BestSpeedup(rows[:3]).Value))
	assert.True(t, math.IsNaN(BestSpeedup(rows[3:]).Value))
}

func TestOnlyIntervalsNameAWinnerOrALoss(t *testing.T) {
	vendor, few := timed(MPI, Vendor, 10), Case{Samples: []float64{1, 1, 1}}
	assert.Equal(t, []int{0}, Leaders(Rows([]Case{timed("ring", "p2p", 2), vendor})))
	assert.Equal(t, []int{0, 2}, Leaders(Rows([]Case{timed("ring", "p2p", 3), timed("slow", "p2p", 50), vendor})))
	assert.Equal(t, []int{0, 1}, Leaders(Rows([]Case{few, vendor})))
	few.Pooled = true
	assert.Equal(t, []int{0}, Leaders(Rows([]Case{few, vendor})))

	loss := Ratio{Bytes: 16, Value: 0.8}
	trend := TrendOf([]Ratio{{8, 0.5, true}, loss, {32, 0.6, true}})
	assert.Equal(t, []int{1, 2}, []int{trend.Losses, trend.Ties})
	assert.Equal(t, loss, trend.Worst)
	assert.True(t, TrendOf([]Ratio{{8, 0.5, true}, {16, 1.1, false}}).Mean().Tie)
}
