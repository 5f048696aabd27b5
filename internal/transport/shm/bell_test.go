package shm

import (
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"
)

// The limit of the sleep is far beyond that of the test, so only the bell can end it.
func TestMessagesAndReceiptsWakeEverySleeper(t *testing.T) {
	shape := TinyShape(2)
	for name, b := range map[string]*Board{"goroutines": HeapBoard(shape), "processes": MappedBoard(unsafe.Slice((*byte)(aligned(shape.Bytes())), shape.Bytes()), shape)} {
		w, r := b.Writer(Mail, 0, 1), b.Reader(Mail, 0, 1)
		for seat, act := range []func(){1: func() { w.PutInline(0, nil, 0) }, 0: r.Release} {
			bell := b.Bell(seat)
			ticket := bell.Arm()
			require.Equal(t, ticket, bell.Arm(), name)
			var sleepers sync.WaitGroup
			for range 3 {
				sleepers.Go(func() { bell.Sleep(ticket, time.Hour) })
			}
			time.Sleep(5 * time.Millisecond)
			act()
			sleepers.Wait()
			require.NotEqual(t, ticket, bell.Arm(), name)
			bell.Sleep(ticket, time.Hour) // a late sleeper, after another has armed the bell again
		}
	}
}
