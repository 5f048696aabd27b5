package busy

import (
	"math"
	"time"

	"github.com/tutti-hpc/tutti/bench/internal/launch/machine"
)

const (
	// A loss counts from this share of one CPU, since every call waits for its slowest rank.
	leastShare = 0.15
	// background is what the system's own chores may take of each CPU.
	background = 0.001
	// leastCrowded is the share of all CPUs from which a loss counts where the ranks take turns on them anyway.
	leastCrowded = 0.05
	// A blip is too short a loss to mean anything, like that to the launcher passing on a result.
	blip = 5 * time.Millisecond
)

// A demand is how many CPUs some threads ran on, and how many more they waited for, on average.
type demand struct{ ran, waited float64 }

// demandOf leaves out the waits of threads that hardly ran, like Go's monitor: no call waits for those.
func demandOf(before, after map[int]machine.Thread, wall time.Duration) (d demand) {
	var most time.Duration
	for id, t := range after {
		most = max(most, t.Ran-before[id].Ran)
	}
	for id, t := range after {
		ran := t.Ran - before[id].Ran
		if d.ran += ran.Seconds() / wall.Seconds(); ran >= most/10 {
			d.waited += (t.Waited - before[id].Waited).Seconds() / wall.Seconds()
		}
	}
	return d
}

// A site is the part of the job that is on one machine.
type site struct {
	ranks []int
	cpus  []int   // that any of them may run on
	quota float64 // how many CPUs' worth of time their control group allows, or 0
}

// A stretch is what happened at a site in some time.
type stretch struct {
	wall          time.Duration
	job           demand
	before, after map[int]machine.CPUTime
}

// disturbed reports whether the ranks lost enough to change their times. If they did lately, even a blip shows that this goes on.
func (s *site) disturbed(t stretch, lately bool) bool {
	if len(s.cpus) == 0 {
		return false
	}
	cpus := float64(len(s.cpus))
	least := leastShare + background*cpus
	if len(s.ranks) > len(s.cpus) {
		least = max(least, leastCrowded*cpus)
	}
	if !lately {
		least = max(least, blip.Seconds()/t.wall.Seconds())
	}
	return max(s.lost(t), s.stolen(t)) > least
}

// lost returns how many CPUs the ranks waited for while other processes had them.
func (s *site) lost(t stretch) float64 {
	var idle, idlers float64
	for _, cpu := range s.cpus {
		if d := t.after[cpu].Idle - t.before[cpu].Idle; d > 0 {
			idle, idlers = idle+d.Seconds(), idlers+1
		}
	}
	// The idle time of each CPU may be up to a tick short.
	idle += machine.Tick.Seconds() * math.Sqrt(idlers)
	lost := min(t.job.waited, float64(len(s.cpus))-idle/t.wall.Seconds()-t.job.ran)
	if s.quota > 0 {
		lost = min(lost, s.quota-t.job.ran) // to wait for the next period is the job's own doing
	}
	return lost
}

// stolen returns the share of its CPU that a hypervisor kept from a rank. With CPUs to spare, it is not known which those were.
func (s *site) stolen(t stretch) float64 {
	var most, sum time.Duration
	for _, cpu := range s.cpus {
		d := t.after[cpu].Stolen - t.before[cpu].Stolen
		most, sum = max(most, d), sum+d
	}
	if len(s.ranks) < len(s.cpus) {
		most = sum / time.Duration(len(s.cpus))
	}
	return (most - machine.Tick).Seconds() / t.wall.Seconds()
}
