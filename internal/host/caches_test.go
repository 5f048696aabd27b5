package host

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

func TestReadCaches(t *testing.T) {
	cpus := fstest.MapFS{"cpufreq/boost": {}}
	require.Equal(t, Caches{Own: 1 << 20, Last: 32 << 20, Groups: 1}, readCaches(cpus), "what is assumed")
	for cpu := range 128 {
		cpus[fmt.Sprintf("cpu%d/online", cpu)] = &fstest.MapFile{}
	}
	for i, cache := range [][3]string{{"1", "32K", "1"}, {"2", "512K", "1"}, {"3", "16384K", "00000000,0000000f,00000000,0000000f"}} {
		for j, name := range []string{"level", "size", "shared_cpu_map"} {
			cpus[fmt.Sprintf("cpu0/cache/index%d/%s", i, name)] = &fstest.MapFile{Data: []byte(cache[j] + "\n")}
		}
	}
	require.Equal(t, Caches{Own: 512 << 10, Last: 16 << 20, Groups: 16}, readCaches(cpus))
}
