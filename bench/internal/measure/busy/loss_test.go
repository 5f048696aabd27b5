package busy

import (
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/tutti-hpc/tutti/bench/internal/launch/machine"
)

const ms = time.Millisecond

func TestDisturbed(t *testing.T) {
	idle := func(d time.Duration, n int) []machine.CPUTime { return slices.Repeat([]machine.CPUTime{{Idle: d}}, n) }
	for name, c := range map[string]struct {
		ranks, cpus int
		quota       float64
		wall        time.Duration // 0 is 100 ms
		job         demand
		times       []machine.CPUTime // of the first CPUs; the others were never idle
		lately      bool
		want        bool
	}{
		"quiet":                          {ranks: 2, cpus: 2, job: demand{1.98, 0.01}},
		"beside a loop":                  {ranks: 2, cpus: 2, job: demand{1.5, 0.5}, want: true},
		"loops on the spare CPUs":        {ranks: 2, cpus: 8, job: demand{1.99, 0.01}},
		"loops on all CPUs":              {ranks: 2, cpus: 8, job: demand{1.2, 0.8}, want: true},
		"asleep while others work":       {ranks: 2, cpus: 2, job: demand{1, 0.02}},
		"on one CPU while another idles": {ranks: 2, cpus: 2, wall: 38 * ms, job: demand{1, 1}, times: idle(30*ms, 1)},
		"oversubscribed":                 {ranks: 8, cpus: 2, job: demand{1.96, 6}},
		"oversubscribed, partly asleep":  {ranks: 8, cpus: 2, job: demand{1.4, 2}, times: idle(30*ms, 2)},
		"oversubscribed beside a loop":   {ranks: 8, cpus: 2, job: demand{1.78, 6.2}, want: true},
		"a large node's own chores":      {ranks: 128, cpus: 128, job: demand{127.8, 0.2}},
		"one loop on a large node":       {ranks: 128, cpus: 128, job: demand{127.5, 0.5}, want: true},
		"a large oversubscribed node":    {ranks: 256, cpus: 128, job: demand{127, 129}},
		"throttled on a full host":       {ranks: 8, cpus: 64, quota: 2, job: demand{2, 6}},
		"short of its quota":             {ranks: 8, cpus: 64, quota: 2, job: demand{1, 7}, want: true},
		"a blip":                         {ranks: 2, cpus: 2, wall: 6 * ms, job: demand{1.5, 0.5}},
		"a blip that goes on":            {ranks: 2, cpus: 2, wall: 6 * ms, job: demand{1.5, 0.5}, lately: true, want: true},
		"a stolen CPU":                   {ranks: 2, cpus: 2, job: demand{2, 0}, times: []machine.CPUTime{{Stolen: 40 * ms}}, want: true},
		"one stolen tick":                {ranks: 2, cpus: 2, wall: 20 * ms, job: demand{2, 0}, times: []machine.CPUTime{{Stolen: 10 * ms}}},
		"a stolen spare CPU":             {ranks: 2, cpus: 8, job: demand{2, 0}, times: []machine.CPUTime{{Stolen: 90 * ms}}},
		"a system that does not say":     {ranks: 2},
	} {
		s := site{lo.Range(c.ranks), lo.Range(c.cpus), c.quota}
		after := map[int]machine.CPUTime{}
		for cpu, times := range c.times {
			after[cpu] = times
		}
		assert.Equal(t, c.want, s.disturbed(stretch{lo.CoalesceOrEmpty(c.wall, 100*ms), c.job, nil, after}, c.lately), name)
	}
}

func TestOnlyWorkingThreadsWait(t *testing.T) {
	before := map[int]machine.Thread{1: {Ran: time.Second, Waited: time.Second}, 9: {Ran: time.Hour}}
	after := map[int]machine.Thread{1: {Ran: 1074 * ms, Waited: 1025 * ms}, 2: {Ran: ms, Waited: 60 * ms}}
	d := demandOf(before, after, 100*ms)
	assert.InDelta(t, 0.75, d.ran, 1e-9)
	assert.InDelta(t, 0.25, d.waited, 1e-9)
}

func TestEachMachineHasOneSpeaker(t *testing.T) {
	places := []string{"a\n0-1", "b\n4", "a\n1,6", "b\n4"}
	assert.Equal(t, []*site{{ranks: []int{0, 2}, cpus: []int{0, 1, 6}}, {ranks: []int{1, 3}, cpus: []int{4}}, nil, nil},
		lo.Times(len(places), func(rank int) *site { return siteOf(places, rank) }))
}
