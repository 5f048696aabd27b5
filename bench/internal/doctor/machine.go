package doctor

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/launch/machine"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/tuning"
	"github.com/tutti-hpc/tutti/internal/units"
)

// Machine describes the computer and this build.
func Machine(m machine.Machine) Section {
	findings := []Finding{
		ok("%s: %s, of which this process may use %s", m.CPU(), units.Count(m.CPUs(), "CPU"), units.Count(m.Cores(), "physical core")),
		ok("built with %s for %s/%s; reductions use %s kernels", runtime.Version(), runtime.GOOS, runtime.GOARCH, kernel.Level()),
	}
	if free, known := m.Memory(); known {
		findings = append(findings, ok("memory: %s %s", units.Size(free.Bytes), free.Limit))
	}
	if scope := m.PtraceScope(); scope > 1 {
		findings = append(findings, Finding{Warning, fmt.Sprintf("kernel.yama.ptrace_scope is %d, so ranks cannot read each other's buffers, and long messages are copied twice", scope),
			"use buffers from collective.Alloc, or ask for a lower setting"})
	}
	return Section{"Machine", findings}
}

// Steadiness looks for what makes the same call take different times.
func Steadiness(m machine.Machine) Section {
	findings := []Finding{governor(m), numa(m)}
	if load, known := m.Load(); known && load > float64(m.CPUs())/2 {
		findings = append(findings, Finding{Warning, fmt.Sprintf("the machine is busy: load %.1f on %s", load, units.Count(m.CPUs(), "CPU")),
			"measure when nothing else runs"})
	} else if known {
		findings = append(findings, ok("load %.1f on %s", load, units.Count(m.CPUs(), "CPU")))
	}
	if quota, limited := m.CPUQuota(); limited && quota < float64(m.CPUs()) {
		findings = append(findings, Finding{Warning, fmt.Sprintf("the control group allows the time of %.3g CPUs, and pauses all ranks when that is used up", quota),
			"give the container cores of its own (docker run --cpuset-cpus) in place of a quota"})
	}
	if m.Virtual() {
		findings = append(findings, Finding{Warning, "this is a virtual machine, whose cores the host may move between launches",
			"trust only ratios from within one run"})
	}
	return Section{"Steady timings", findings}
}

func governor(m machine.Machine) Finding {
	governors := m.Governors()
	switch {
	case len(governors) == 0:
		return ok("no CPU governor is visible")
	case slices.Equal(governors, []string{"performance"}):
		return ok("the CPU governor is performance")
	}
	return Finding{Warning, "the CPU governor is " + strings.Join(governors, " and ") + ", so the clock rate moves during a run",
		"sudo cpupower frequency-set -g performance"}
}

func numa(m machine.Machine) Finding {
	switch {
	case !m.NUMABalancing():
		return ok("NUMA balancing is off")
	case m.NUMANodes() == 1:
		return ok("NUMA balancing is on, but there is only one memory domain")
	}
	return Finding{Warning, "NUMA balancing is on, so the kernel unmaps and moves pages during a run", "sudo sysctl kernel.numa_balancing=0"}
}

// Settings lists the variables that tune Tutti, MPI or Go, and reads the tuning table if one is named.
func Settings(environ []string) Section {
	variables := machine.TuningVariables(environ)
	var findings []Finding
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if value := variables[name]; name != "TUTTI_TUNING" && value != "" {
			findings = append(findings, ok("%s=%s", name, value))
		}
	}
	return Section{"Settings", append(findings, tuningTable(variables["TUTTI_TUNING"]))}
}

func tuningTable(path string) Finding {
	if path == "" {
		return Finding{OK, "auto follows the built-in rules", "to fit them to this machine, run mpibench tune --out FILE and set TUTTI_TUNING=FILE"}
	}
	text, err := os.ReadFile(path)
	if err == nil {
		var t *tuning.Table
		if t, err = tuning.Parse(path, text); err == nil {
			return ok("TUTTI_TUNING=%s has %s", path, units.Count(len(t.Rules), "rule"))
		}
	}
	return Finding{Broken, "TUTTI_TUNING: " + err.Error(), "write it again with mpibench tune, or unset the variable"}
}
