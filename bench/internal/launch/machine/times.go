package machine

import (
	"time"

	"github.com/prometheus/procfs"
)

// A Thread is how long one has run so far, and how long it has waited for a CPU.
type Thread struct{ Ran, Waited time.Duration }

// Threads returns those of this process by their ids, or none if the system does not say.
func (m Machine) Threads() map[int]Thread {
	all, _ := system(m, func(fs procfs.FS) (procfs.Procs, error) {
		self, err := fs.Self()
		if err != nil {
			return nil, err
		}
		return fs.AllThreads(self.PID)
	})
	threads := make(map[int]Thread, len(all))
	for _, thread := range all {
		if s, err := thread.Schedstat(); err == nil {
			threads[thread.PID] = Thread{time.Duration(s.RunningNanoseconds), time.Duration(s.WaitingNanoseconds)}
		}
	}
	return threads
}

// Tick is the unit in which a [CPUTime] is counted.
const Tick = 10 * time.Millisecond

// A CPUTime is how long a CPU has run no process so far, and how long a hypervisor has kept it.
type CPUTime struct{ Idle, Stolen time.Duration }

// CPUTimes returns them by the numbers of the CPUs, or none if the system does not say.
func (m Machine) CPUTimes() map[int]CPUTime {
	stat, _ := system(m, procfs.FS.Stat)
	times := make(map[int]CPUTime, len(stat.CPU))
	ticks := func(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)).Round(Tick) }
	for cpu, s := range stat.CPU {
		times[int(cpu)] = CPUTime{ticks(s.Idle + s.Iowait + s.IRQ + s.SoftIRQ), ticks(s.Steal)}
	}
	return times
}
