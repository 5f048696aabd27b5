package runaway

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWatch(t *testing.T) {
	for _, test := range []struct {
		limit, work time.Duration
		bytes       int
		want        []string
	}{
		{limit: Limit, work: Limit - time.Second},
		{limit: Limit, work: 3 * Limit, want: []string{"after 10s"}},
		{limit: 0, work: 3 * Limit},
		{limit: Limit, work: time.Second, bytes: maxGrowth + 1<<20, want: []string{"after taking 512 MiB of memory"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			heard := make(chan string, 2)
			runtime.GC()
			stop := Watch(test.limit, func(excess string) { heard <- excess })
			time.Sleep(test.work / 2)
			untouched := make([]byte, test.bytes)
			runtime.GC()
			time.Sleep(test.work / 2)
			stop()
			runtime.KeepAlive(untouched)
			time.Sleep(2 * Limit)
			synctest.Wait()

			close(heard)
			var got []string
			for excess := range heard {
				got = append(got, excess)
			}
			assert.Equal(t, test.want, got)
		})
	}
}
