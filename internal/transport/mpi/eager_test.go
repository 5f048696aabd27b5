package mpi

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func variables(values map[string]int64) controls {
	read := func(name string) int64 { return values[name] }
	return controls{has: func(name string) bool { _, ok := values[name]; return ok }, integer: read, size: read}
}

func TestOpenMPILimits(t *testing.T) {
	values := map[string]int64{"btl_sm_eager_limit": 4096, "btl_vader_eager_limit": 4096, "btl_tcp_eager_limit": 65536}
	require.Empty(t, applying(openMPILimits(variables(values)), true, true), "another layer than ob1 sends")

	values["pml_ob1_priority"] = 20
	shared, tcp := EagerLimit{Name: "btl_sm_eager_limit", Bytes: 4096}, EagerLimit{Name: "btl_tcp_eager_limit", Bytes: 65536, Network: true}
	require.Equal(t, []EagerLimit{shared}, applying(openMPILimits(variables(values)), true, false))
	require.Equal(t, []EagerLimit{tcp}, applying(openMPILimits(variables(values)), false, true))
	require.Equal(t, []EagerLimit{shared, tcp}, applying(openMPILimits(variables(values)), true, true))

	delete(values, "btl_sm_eager_limit")
	delete(values, "btl_vader_eager_limit")
	require.Equal(t, []EagerLimit{tcp}, applying(openMPILimits(variables(values)), true, false))
}

func TestMPICHLimits(t *testing.T) {
	const cell, nemesis, ch3 = "MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_CELL_SIZE", "MPIR_CVAR_NEMESIS_SHM_EAGER_MAX_SZ", "MPIR_CVAR_CH3_EAGER_MAX_MSG_SIZE"
	c := variables(map[string]int64{cell: 16384, nemesis: -1, ch3: 131072, "MPIR_CVAR_CH4_OFI_EAGER_MAX_MSG_SIZE": -1})
	for device, want := range map[string][]EagerLimit{
		"ch4:ofi":     {{Name: cell, Bytes: 16384}},
		"ch4:ucx ofi": {{Name: cell, Bytes: 16384}},
		"ch4:ucx":     {{Name: cell, Bytes: 16384, BypassedBy: "UCX"}},
		"ch4:ucx\nMPICH configure: --with-ch4-shmmods=posix": {{Name: cell, Bytes: 16384}},
		"ch3:nemesis": {{Name: ch3, Bytes: 131072, Network: true}},
	} {
		require.Equal(t, want, applying(mpichLimits(c, "MPICH Device:\t"+device+"\nMPICH CC: gcc"), true, true), device)
	}
	require.Empty(t, mpichLimits(c, "Intel(R) MPI Library 2021.17"))
}
