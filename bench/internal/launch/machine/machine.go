// Package machine finds out about the computer that it runs on: processors,
// memory, and the settings that make timings unsteady.
//
// It reads Linux's /proc and /sys. Where they are missing it reports what the Go runtime knows, or nothing.
package machine

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// Machine answers questions from the files under a root folder.
type Machine struct{ Root string }

// Local returns the machine that this process runs on.
func Local() Machine { return Machine{"/"} }

// system reads one of the files in /proc with procfs.
func system[T any](m Machine, read func(procfs.FS) (T, error)) (value T, known bool) {
	proc, err := procfs.NewFS(filepath.Join(m.Root, "proc"))
	if err == nil {
		value, err = read(proc)
	}
	return value, err == nil
}

// process reads one of the files in /proc/self with procfs.
func process[T any](m Machine, read func(procfs.Proc) (T, error)) (value T, known bool) {
	self, known := system(m, procfs.FS.Self)
	if !known {
		return value, false
	}
	value, err := read(self)
	return value, err == nil
}

// text returns a file's content without surrounding space, or nothing if it cannot be read.
func (m Machine) text(path string) string {
	content, _ := os.ReadFile(filepath.Join(m.Root, path))
	return strings.TrimSpace(string(content))
}

// field returns the rest of the file's first line that begins with name and then space or a colon.
func (m Machine) field(path, name string) string {
	for line := range strings.Lines(m.text(path)) {
		if rest, ok := strings.CutPrefix(line, name); ok && strings.IndexAny(rest, " \t:") == 0 {
			return strings.Trim(rest, " \t:\n")
		}
	}
	return ""
}

func number(text string) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil
}

// CPU returns the processor's model name, or else its architecture.
func (m Machine) CPU() string {
	return cmp.Or(m.field("proc/cpuinfo", "model name"), runtime.GOARCH)
}

// Binding returns the CPUs that this process may run on, like "0-3,8", or nothing if that is not known.
func (m Machine) Binding() string { return m.field("proc/self/status", "Cpus_allowed_list") }

// CPUs returns the number of hardware threads, whatever this process is bound to.
func (m Machine) CPUs() int {
	return cmp.Or(len(ParseCPUs(m.text("sys/devices/system/cpu/online"))), runtime.NumCPU())
}

// Cores returns the physical cores that this process may run on. Open MPI has a slot for each.
func (m Machine) Cores() int {
	cores := map[string]bool{}
	for _, cpu := range ParseCPUs(m.Binding()) {
		name := strconv.Itoa(cpu)
		cores[cmp.Or(m.text("sys/devices/system/cpu/cpu"+name+"/topology/thread_siblings_list"), name)] = true
	}
	return cmp.Or(len(cores), physicalCores())
}

// ParseCPUs expands a list like "0-3,8". It returns nil if the text is not one.
func ParseCPUs(list string) []int {
	var cpus []int
	for part := range strings.SplitSeq(list, ",") {
		from, to, _ := strings.Cut(part, "-")
		first, err1 := strconv.Atoi(from)
		last, err2 := strconv.Atoi(cmp.Or(to, from))
		if err1 != nil || err2 != nil {
			return nil
		}
		for cpu := first; cpu <= last; cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// Governors returns the CPU frequency governors in use. Virtual machines have none.
func (m Machine) Governors() []string {
	paths, _ := fs.Glob(os.DirFS(m.Root), "sys/devices/system/cpu/cpu[0-9]*/cpufreq/scaling_governor")
	var governors []string
	for _, path := range paths {
		governors = append(governors, m.text(path))
	}
	slices.Sort(governors)
	return slices.Compact(governors)
}

// NUMANodes returns the number of memory domains, or 0 if it is not known.
func (m Machine) NUMANodes() int { return len(ParseCPUs(m.text("sys/devices/system/node/online"))) }

// NUMABalancing reports whether the kernel moves pages between memory domains by itself.
func (m Machine) NUMABalancing() bool {
	mode, _ := number(m.text("proc/sys/kernel/numa_balancing"))
	return mode != 0
}

// Virtual reports whether the processor says that it runs under a hypervisor.
func (m Machine) Virtual() bool {
	return slices.Contains(strings.Fields(m.field("proc/cpuinfo", "flags")), "hypervisor")
}

// Load returns the number of runnable processes, averaged over the last minute.
func (m Machine) Load() (load float64, known bool) {
	if averages, ok := system(m, procfs.FS.LoadAvg); ok {
		return averages.Load1, true
	}
	return 0, false
}

// PtraceScope returns Yama's setting. Above 0 it restricts reading another process's memory.
func (m Machine) PtraceScope() int {
	scope, _ := number(m.text("proc/sys/kernel/yama/ptrace_scope"))
	return int(scope)
}
