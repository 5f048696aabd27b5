package mpi

import (
	"regexp"
	"slices"
	"strings"
)

// An EagerLimit is a setting of the library from which on it sends a message in another way.
// It counts the message's header, so a message of just that many bytes is over it.
type EagerLimit struct {
	Name  string
	Bytes int64
	// Network says that the limit is that of a network transport, and not of shared memory.
	Network bool
	// BypassedBy names the layer that carries the messages in place of that transport, if one does.
	BypassedBy string
}

// controls reads control variables, of type int or size_t. One that does not exist is 0.
type controls struct {
	has           func(name string) bool
	integer, size func(name string) int64
}

var oldOpenMPI = regexp.MustCompile(`^Open MPI v[1-4]\.`)

// isOpenMPI also knows it behind the standard ABI.
func isOpenMPI(lib Library) bool {
	return lib.Family == OpenMPI || strings.Contains(lib.Version, "Open MPI")
}

// EagerLimits returns the limits of the running library that can apply to a job with
// ranks that share a node, ranks on different nodes, or both. It sends nothing and changes
// no setting. UCX and libfabric keep limits of their own, which MPI does not show.
func EagerLimits(withinNode, acrossNodes bool) []EagerLimit {
	serial.Lock()
	defer serial.Unlock()
	lib, ok := Current()
	if !ok {
		return nil
	}
	var limits []EagerLimit
	version, _, _ := bound.identify()
	bound.withControls(lib, func(c controls) {
		if isOpenMPI(lib) {
			limits = openMPILimits(c)
		} else {
			limits = mpichLimits(c, version)
		}
	})
	return applying(limits, withinNode, acrossNodes)
}

// applying drops the limits that are not set, and those of transports that the job has no use for.
func applying(limits []EagerLimit, withinNode, acrossNodes bool) []EagerLimit {
	// With no shared-memory transport, the network serves within a node too.
	looped := !slices.ContainsFunc(limits, func(l EagerLimit) bool { return !l.Network && l.Bytes != 0 })
	return slices.DeleteFunc(limits, func(l EagerLimit) bool {
		used := withinNode
		if l.Network {
			used = acrossNodes || withinNode && looped
		}
		return l.Bytes <= 0 || !used
	})
}

// openMPILimits relies on Open MPI dropping the variables of a component that it has not selected.
func openMPILimits(c controls) []EagerLimit {
	if !c.has("pml_ob1_priority") { // the only layer that sends through the transports below
		return nil
	}
	var limits []EagerLimit
	add := func(transport string, network bool) bool {
		name := "btl_" + transport + "_eager_limit"
		limits = append(limits, EagerLimit{Name: name, Bytes: c.size(name), Network: network})
		return c.has(name)
	}
	_ = add("smcuda", false) || add("sm", false) || add("vader", false) // in order of precedence
	for _, transport := range []string{"openib", "ugni", "usnic", "tcp"} {
		add(transport, true)
	}
	return limits
}

var (
	mpichDevice = regexp.MustCompile(`Device:\s*(.*\S)`)
	// A build for UCX alone leaves shared memory to UCX too, unless it was configured otherwise.
	ownSharedMemory = regexp.MustCompile(`--with-ch4-shmmods=\S*(posix|xpmem|gpudirect)`)
)

// mpichLimits picks by the device that the library was built with, since it has the variables of them all.
func mpichLimits(c controls, version string) []EagerLimit {
	var limits []EagerLimit
	add := func(name string, network bool) {
		limits = append(limits, EagerLimit{Name: "MPIR_CVAR_" + name, Bytes: c.integer("MPIR_CVAR_" + name), Network: network})
	}
	device := ""
	if m := mpichDevice.FindStringSubmatch(version); m != nil {
		device = m[1]
	}
	switch {
	case device == "ch3:nemesis" || device == "ch3:sock":
		add("NEMESIS_SHM_EAGER_MAX_SZ", false)
		add("CH3_EAGER_MAX_MSG_SIZE", true)
	case device == "ch4:ucx" && !ownSharedMemory.MatchString(version):
		add("CH4_SHM_POSIX_IQUEUE_CELL_SIZE", false)
		limits[0].BypassedBy = "UCX"
	case strings.HasPrefix(device, "ch4"):
		if c.integer("MPIR_CVAR_NOLOCAL") == 0 {
			add("CH4_SHM_POSIX_IQUEUE_CELL_SIZE", false)
			if c.integer("MPIR_CVAR_CH4_CMA_ENABLE") != 0 {
				add("CH4_IPC_CMA_P2P_THRESHOLD", false)
			}
			if strings.Contains(version, "xpmem") && c.integer("MPIR_CVAR_CH4_XPMEM_ENABLE") != 0 {
				add("CH4_IPC_XPMEM_P2P_THRESHOLD", false)
			}
		}
		if strings.Contains(device, "ofi") {
			add("CH4_OFI_EAGER_MAX_MSG_SIZE", true)
			add("CH4_OFI_EAGER_THRESHOLD", true)
		}
	}
	return limits
}
