package shm

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSegmentIsSharedAndLeavesNoName(t *testing.T) {
	for method := range Methods {
		made, err := Create(method, 1<<17)
		require.NoError(t, err)
		opened, err := Open(made.Ticket)
		require.NoError(t, err)
		stranger := made.Ticket
		stranger.ID += 2
		_, err = Open(stranger)
		require.Error(t, err)
		plot, err := NewPlot(1<<16, func([]byte) {})
		require.NoError(t, err)
		require.NoError(t, opened.MapOver(plot, 1<<16))
		opened.Withdraw()
		made.Withdraw()
		_, err = Open(made.Ticket)
		require.Error(t, err)
		require.NoFileExists(t, made.path())

		plot.Mem[100] = 7
		require.NoError(t, plot.Clear())
		plot.Mem[100] = 9
		require.EqualValues(t, 7, made.Mem[1<<16+100])
		require.EqualValues(t, 7, opened.Mem[1<<16+100])
		require.NoError(t, Unmap(made.Mem))
		require.NoError(t, Unmap(opened.Mem))
	}
}
