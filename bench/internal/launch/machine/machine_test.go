package machine

import (
	"io/fs"
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// with returns a machine that has the files. Those of this process are in proc/1.
func with(t *testing.T, files map[string]string) Machine {
	t.Helper()
	root := fstest.MapFS{"proc/self": {Data: []byte("1"), Mode: fs.ModeSymlink}}
	for path, content := range files {
		root[path] = &fstest.MapFile{Data: []byte(content + "\n")}
	}
	m := Machine{t.TempDir()}
	require.NoError(t, os.CopyFS(m.Root, root))
	return m
}

func addressLimit(soft string) string {
	return "Limit                     Soft Limit           Hard Limit           Units\n" +
		"Max address space         " + soft + "            unlimited            bytes"
}

func TestMemory(t *testing.T) {
	for name, test := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no limit": {map[string]string{"proc/1/cgroup": "0::/job", "sys/fs/cgroup/job/memory.max": "max"}, 8 << 20},
		"limit on a parent, less what is cached": {map[string]string{
			"proc/1/cgroup":                    "0::/job/step",
			"sys/fs/cgroup/job/memory.max":     "1000",
			"sys/fs/cgroup/job/memory.current": "700",
			"sys/fs/cgroup/job/memory.stat":    "anon 400\ninactive_file 200\nactive_file 100",
		}, 600},
		"version 1 in a container": {map[string]string{
			"proc/1/cgroup": "4:memory:/docker/abc\n0::/",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "5000",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "1000",
		}, 4000},
	} {
		test.files["proc/meminfo"] = "MemTotal:  16384 kB\nMemAvailable:    8192 kB"
		free, known := with(t, test.files).Memory()
		assert.True(t, known, name)
		assert.Equal(t, test.want, free.Bytes, name)
	}
}

func TestAddressSpace(t *testing.T) {
	free, limited := with(t, map[string]string{
		"proc/1/limits": addressLimit("4096"),
		"proc/1/status": "VmSize:\t       1 kB",
	}).AddressSpace()
	assert.True(t, limited)
	assert.EqualValues(t, 3072, free.Bytes)
	_, limited = with(t, map[string]string{"proc/1/limits": addressLimit("unlimited")}).AddressSpace()
	assert.False(t, limited)
}

func TestHolds(t *testing.T) {
	m := with(t, map[string]string{"proc/meminfo": "MemAvailable: 8 kB", "proc/1/limits": addressLimit("4096")})
	require.NoError(t, m.Holds(8192, 4096, "2 ranks"))
	require.EqualError(t, m.Holds(9216, 1, "2 ranks"), "needs about 9 KiB of memory for 2 ranks on a node, and 8 KiB is free")
	require.EqualError(t, m.Holds(8192, 5120, "2 ranks"), "needs about 5 KiB of memory in one process, and 4 KiB is left under ulimit -v")
}

func TestCPUQuota(t *testing.T) {
	cpus, limited := with(t, map[string]string{"proc/1/cgroup": "0::/", "sys/fs/cgroup/cpu.max": "150000 100000"}).CPUQuota()
	assert.True(t, limited)
	assert.InDelta(t, 1.5, cpus, 0)
	_, limited = with(t, map[string]string{
		"proc/1/cgroup": "1:cpu,cpuacct:/",
		"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us":  "-1",
		"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000",
	}).CPUQuota()
	assert.False(t, limited)
}

func TestCoresCountsSiblingsOnce(t *testing.T) {
	m := with(t, map[string]string{
		"proc/1/status":                 "Cpus_allowed:\t0b\nCpus_allowed_list:\t0-1,3",
		"sys/devices/system/cpu/online": "0-3",
		"sys/devices/system/cpu/cpu0/topology/thread_siblings_list": "0-1",
		"sys/devices/system/cpu/cpu1/topology/thread_siblings_list": "0-1",
		"sys/devices/system/cpu/cpu3/topology/thread_siblings_list": "2-3",
	})
	assert.Equal(t, 2, m.Cores())
	assert.Equal(t, 4, m.CPUs())
}

func TestTuningVariablesLeaveOutSecrets(t *testing.T) {
	assert.Equal(t, map[string]string{"TUTTI_TRANSPORT": "p2p", "OMPI_MCA_btl": "self,tcp"}, TuningVariables([]string{
		"TUTTI_TRANSPORT=p2p", "OMPI_MCA_btl=self,tcp", "HOME=/home/a", "API_TOKEN=x",
		"OMPI_MCA_orte_precondition_transports=x", "MPICH_OFI_AUTH_KEY=x",
	}))
}
