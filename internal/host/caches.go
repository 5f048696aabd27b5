package host

import (
	"io/fs"
	"math/bits"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/tutti-hpc/tutti/internal/units"
)

// Caches describes the data caches of a processor.
type Caches struct {
	Own  int // bytes of the second level, which as a rule is one core's
	Last int // bytes of the last level
	// Groups counts the caches of that level in the machine.
	Groups int
}

// Share returns the bytes of cache that each of so many ranks on the machine can count on.
func (c Caches) Share(ranks int) int { return max(c.Own, c.Last/max(ranks/c.Groups, 1)) }

// LocalCaches returns the caches of this machine. Where Linux does not show them, it assumes those of a usual server.
var LocalCaches = sync.OnceValue(func() Caches { return readCaches(os.DirFS("/sys/devices/system/cpu")) })

func readCaches(cpus fs.FS) Caches {
	c, processors, last := Caches{Own: 1 << 20, Last: 32 << 20, Groups: 1}, 0, 0
	if names, err := fs.Glob(cpus, "cpu[0-9]*"); err == nil {
		processors = len(names)
	}
	indexes, _ := fs.Glob(cpus, "cpu0/cache/index*")
	for _, index := range indexes {
		read := func(name string) string {
			text, _ := fs.ReadFile(cpus, index+"/"+name)
			return strings.TrimSpace(string(text))
		}
		level, _ := strconv.Atoi(read("level"))
		size, err := units.ParseSize(read("size"))
		if err != nil || size == 0 || level < 2 {
			continue
		}
		if level == 2 {
			c.Own = int(size)
		}
		sharers := 0
		for word := range strings.SplitSeq(read("shared_cpu_map"), ",") {
			mask, _ := strconv.ParseUint(word, 16, 64)
			sharers += bits.OnesCount64(mask)
		}
		if level > last && sharers > 0 {
			c.Last, c.Groups, last = int(size), max(processors/sharers, 1), level
		}
	}
	return c
}
