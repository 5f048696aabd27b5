package mpi

import (
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestLongRunOfCallsYields(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var ran atomic.Bool
	go ran.Store(true)
	for range 8 * callsPerLook { // now and then the scheduler takes up at once the goroutine that has yielded
		serial.Lock()
		run.began = time.Now().Add(-2 * longestRun)
		leave()
	}
	require.True(t, ran.Load())
}
