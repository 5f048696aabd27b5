//go:build unix

package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCountsDoNotRepeat(t *testing.T) {
	const calls, bytes = 6000, 320
	for _, size := range []int{2, 8} {
		seen, sent := map[string]bool{}, 0
		for call := range calls {
			l := layOut(make([]int, 3*size), call, 0, size, bytes/4/size)
			seen[fmt.Sprint(l.srcCounts)] = true
			sent += 4 * l.sent
		}
		assert.Len(t, seen, calls)
		assert.InEpsilon(t, bytes, sent/calls, 0.02)
	}
}

func TestWrongResultIsNoticed(t *testing.T) {
	const n = 3 * period / 2
	b := newBuffers(0, 1, n)
	b.writeInput(n, 16)
	copy(b.dst, b.src)
	require.NoError(t, b.readResult(allreduce, n, nil, 16))
	assert.Error(t, b.readResult(allreduce, n, nil, 32), "the result of the call before")
	b.dst[n-1]++
	assert.ErrorContains(t, b.readResult(allreduce, n, nil, 16), "wrong result")
}
