package form_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tutti-hpc/tutti/internal/plan/form"
)

const room = 6 // elements in each buffer

// anyPlan draws a valid plan that is dense in overlaps and neighbouring copies.
func anyPlan(t *rapid.T, lens [form.Places]int) *form.Plan {
	ref := func(n int, places ...form.Place) form.Ref {
		place := rapid.SampledFrom(places).Draw(t, "place")
		return form.Ref{Place: place, Off: rapid.IntRange(0, lens[place]-n).Draw(t, "off"), Len: n}
	}
	p := &form.Plan{Tmp: lens[form.Tmp]}
	for range rapid.IntRange(0, 6).Draw(t, "steps") {
		var step []form.Op
		for range rapid.IntRange(1, 3).Draw(t, "ops") {
			n := rapid.IntRange(1, 2).Draw(t, "len")
			op := form.Op{Kind: rapid.SampledFrom([]form.Kind{form.Copy, form.Reduce, form.Send, form.Recv, form.RecvReduce}).Draw(t, "kind")}
			if op.Kind != form.Send {
				op.Dst = ref(n, form.Out, form.Tmp)
			}
			if op.Kind != form.Recv {
				op.A = ref(n, form.In, form.Out, form.Tmp)
			}
			if op.Kind == form.Reduce {
				op.B = ref(n, form.In, form.Out, form.Tmp)
			}
			if op.Fits() {
				step = append(step, op)
			}
			op.Dst.Off, op.A.Off = op.Dst.End(), op.A.End()
			if op.Kind == form.Copy && op.Fits() && op.Dst.End() <= lens[op.Dst.Place] && op.A.End() <= lens[op.A.Place] {
				step = append(step, op)
			}
		}
		if len(step) > 0 {
			p.Steps = append(p.Steps, step)
		}
	}
	return p
}

// run interprets p on numbers, with 0 for undefined, and returns all that it sent.
func run(t require.TestingT, p *form.Plan, in, out []int) (sent []int) {
	memory := [form.Places][]int{in, out, make([]int, p.Tmp)}
	at := func(r form.Ref) []int { return memory[r.Place][r.Off:r.End()] }
	combine := func(a, b int) int { return min(a, b, 1) * ((31*a+b)%1_000_003 + 1) }
	received := 100
	for _, step := range p.Steps {
		require.NotEmpty(t, step)
		for _, op := range step {
			require.True(t, op.Fits(), "%v", op)
			if op.Kind == form.Send {
				sent = append(sent, at(op.A)...)
			}
		}
		for _, op := range step {
			for i := range op.Dst.Len {
				if op.Receives() {
					received++
				}
				switch op.Kind {
				case form.Recv:
					at(op.Dst)[i] = received
				case form.RecvReduce:
					at(op.Dst)[i] = combine(at(op.A)[i], received)
				case form.Copy:
					at(op.Dst)[i] = at(op.A)[i]
				case form.Reduce:
					at(op.Dst)[i] = combine(at(op.A)[i], at(op.B)[i])
				}
			}
		}
	}
	return sent
}

func input() []int { return []int{1, 2, 3, 4, 5, 6} }

func TestTidyKeepsTheMeaning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := anyPlan(t, [form.Places]int{room, room, room})
		want, got := make([]int, room), make([]int, room)
		sent := run(t, p, input(), want)
		p.Tidy()
		assert.Equal(t, sent, run(t, p, input(), got))
		assert.Equal(t, want, got)
	})
}

func TestAliasKeepsTheMeaning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lens, offs := [form.Places]int{room, room, room}, [form.Places]int{}
		shorter := rapid.SampledFrom([]form.Place{form.In, form.Out}).Draw(t, "shorter")
		lens[shorter] = rapid.IntRange(2, room).Draw(t, "length")
		offs[shorter] = rapid.IntRange(0, room-lens[shorter]).Draw(t, "offset")
		p, both := anyPlan(t, lens), input()
		out := make([]int, lens[form.Out])
		want := slices.Concat(run(t, p, both[offs[form.In]:], out), out)

		p.Alias(offs[form.In], offs[form.Out])
		got := slices.Concat(run(t, p, nil, both), both[offs[form.Out]:][:len(out)])
		require.Len(t, got, len(want))
		for i := range want {
			if want[i] != 0 {
				assert.Equal(t, want[i], got[i], "element %d", i)
			}
		}
	})
}
