package kernel

import (
	"errors"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

func randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // It never fails.
	return b
}

// checkCopy copies every short length, and some around the cutoffs, to every alignment.
func checkCopy(t *testing.T, copyFunc func(dst, src unsafe.Pointer, bytes int)) {
	const most = 70_001
	lengths := []int{511, 1000, 2047, 2048, 2049, 4096, 8200, most}
	for n := range 330 {
		lengths = append(lengths, n)
	}
	data, blank := randomBytes(most+line), make([]byte, most)
	dst, src := newBed(most), newBed(most)
	for _, n := range lengths {
		for offset := range line {
			want := data[offset : offset+n]
			copyFunc(dst.lay(blank[:n], offset), src.lay(want, (3*offset+n)%line), n)
			if err := errors.Join(dst.holds(want), src.holds(want)); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestCopy(t *testing.T) {
	forEachLevel(t, func(t *testing.T) { checkCopy(t, Copy) })
}

func TestStream(t *testing.T) { checkCopy(t, Stream) }

func TestCopyLargerThanTheCache(t *testing.T) {
	const n = 17<<20 + 3
	want, dst := randomBytes(n), newBed(n)
	Copy(dst.lay(make([]byte, n), 5), at(want), n)
	require.NoError(t, dst.holds(want))
}

func TestBuffersStayOnTheStack(t *testing.T) {
	require.Zero(t, testing.AllocsPerRun(10, func() {
		var dst, src [2]float32
		Copy(unsafe.Pointer(&dst), unsafe.Pointer(&src), 8)
		Stream(unsafe.Pointer(&dst), unsafe.Pointer(&src), 8)
		NewMean(Float32, 3).Divide(unsafe.Pointer(&dst), 8, 3)
	}))
}
