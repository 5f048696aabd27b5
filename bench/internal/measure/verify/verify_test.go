package verify

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/bench/internal/measure/workload"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/plan"
)

func data(kind plan.Collective, e workload.Element, ranks, count int) Data {
	return Data{Call: workload.Call{Collective: workload.Collective{Kind: kind}, Element: e, Ranks: ranks, Count: count}, Seed: 1, FullRange: true}
}

func inputs(d Data) [][]byte {
	all := make([][]byte, d.Ranks)
	for rank := range all {
		_, in := d.Spans(rank)
		all[rank] = make([]byte, in.Len*d.Width())
		d.Fill(all[rank], rank)
	}
	return all
}

// reduce combines operands from left to right with the library's kernels, which share no code with this package.
func reduce(t *testing.T, e workload.Element, operands [][]byte) []byte {
	t.Helper()
	if e.Op == kernel.Avg {
		return average(t, e.Type, operands)
	}
	combine, ok := kernel.For(e.Op, e.Type)
	require.True(t, ok)
	out := slices.Clone(operands[0])
	p := unsafe.Pointer(&out[0])
	for _, operand := range operands[1:] {
		combine(p, p, unsafe.Pointer(&operand[0]), len(out))
	}
	return out
}

func average(t *testing.T, dtype kernel.Type, operands [][]byte) []byte {
	t.Helper()
	mean, out := kernel.NewMean(dtype, len(operands)), make([]byte, len(operands[0]))
	var terms [][]byte
	for _, operand := range operands {
		term := make([]byte, len(out)*mean.Growth())
		mean.Widen(unsafe.Pointer(&term[0]), unsafe.Pointer(&operand[0]), len(out))
		terms = append(terms, term)
	}
	sums := reduce(t, workload.Element{Type: mean.Lane(), Op: kernel.Sum}, terms)
	mean.Narrow(unsafe.Pointer(&out[0]), unsafe.Pointer(&sums[0]), len(out), len(operands))
	return out
}

func eachElement(t *testing.T, test func(*testing.T, workload.Element)) {
	t.Helper()
	for _, dtype := range workload.Types() {
		for _, op := range workload.Ops() {
			if e := (workload.Element{Type: dtype, Op: op}); e.Defined() {
				t.Run(fmt.Sprint(dtype, "/", op), func(t *testing.T) { test(t, e) })
			}
		}
	}
}

func TestResultIsExactInAnyOrder(t *testing.T) {
	eachElement(t, func(t *testing.T, e workload.Element) {
		for _, ranks := range []int{1, 2, 7, 300} {
			d := data(plan.Allreduce, e, ranks, 200)
			operands := inputs(d)
			in := operands[0]
			rand.New(rand.NewPCG(1, 1)).Shuffle(ranks, func(i, j int) { operands[i], operands[j] = operands[j], operands[i] })
			assert.Zero(t, d.Wrong(reduce(t, e, operands), in, 0), "%d ranks", ranks)
		}
	})
}

func TestEveryRankCounts(t *testing.T) {
	eachElement(t, func(t *testing.T, e workload.Element) {
		d := data(plan.Allreduce, e, 9, 200)
		operands := inputs(d)
		for lost := range d.Ranks {
			out := reduce(t, e, slices.Delete(slices.Clone(operands), lost, lost+1))
			assert.Positive(t, d.Wrong(out, operands[0], 0), "without rank %d", lost)
		}
	})
}

func TestPoisonIsWrongEverywhere(t *testing.T) {
	eachElement(t, func(t *testing.T, e workload.Element) {
		d := data(plan.Allreduce, e, 3, 2500)
		out := make([]byte, d.Bytes())
		d.Poison(out, 1)
		assert.EqualValues(t, 2500, d.Wrong(out, inputs(d)[1], 1))
	})
}

func TestMistakesInAlltoall(t *testing.T) {
	for _, count := range []int{5, 1021, 4096} {
		d := data(plan.Alltoall, workload.Element{Type: kernel.Float32}, 3, count)
		ins := inputs(d)
		column := func(block int) []byte {
			var blocks [][]byte
			for _, in := range ins {
				blocks = append(blocks, in[4*count*block:][:4*count])
			}
			return bytes.Join(blocks, nil)
		}
		out := column(1)
		require.Zero(t, d.Wrong(out, ins[1], 1))
		assert.EqualValues(t, 3*count, d.Wrong(column(2), ins[1], 1), "another rank's blocks")

		next := d
		next.Seed++
		assert.EqualValues(t, 3*count, next.Wrong(out, inputs(next)[1], 1), "the last call's result")

		out[len(out)-1] ^= 1
		assert.EqualValues(t, 1, d.Wrong(out, ins[1], 1), "one bit")
		binary.NativeEndian.PutUint64(ins[1], 0)
		assert.EqualValues(t, 3, d.Wrong(out, ins[1], 1), "and two elements of the input")
	}
}

func TestAnAverageOfScaledTermsMayRoundButNotLackOne(t *testing.T) {
	const ranks, count = 7, 200
	d := data(plan.Allreduce, workload.Element{Type: kernel.Float32, Op: kernel.Avg}, ranks, count)
	in := inputs(d)
	average := func(operands [][]byte) []byte {
		sums := make([]float32, count)
		for _, operand := range operands {
			for i := range sums {
				sums[i] += float32(float32(d.decode(operand[4*i:])) * (float32(1) / ranks))
			}
		}
		out, err := binary.Append(nil, binary.NativeEndian, sums)
		require.NoError(t, err)
		return out
	}
	assert.NotZero(t, d.Wrong(average(in), in[0], 0), "it is not the exact result")
	d.Premultiplied = true
	assert.Zero(t, d.Wrong(average(in), in[0], 0))
	assert.EqualValues(t, count, d.Wrong(average(in[1:]), in[0], 0))
}

func TestAnAverageThatOverflowsIsWrong(t *testing.T) {
	for dtype := range kernel.Float32 {
		d := data(plan.Allreduce, workload.Element{Type: dtype, Op: kernel.Avg}, 4, 200)
		in, zeros := inputs(d), make([]byte, d.Bytes())
		sum := reduce(t, workload.Element{Type: dtype, Op: kernel.Sum}, in)
		assert.Positive(t, d.Wrong(average(t, dtype, [][]byte{sum, zeros, zeros, zeros}), in[0], 0), dtype)
	}
}
