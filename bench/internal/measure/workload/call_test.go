package workload

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/plan"
)

func TestBytesFollowNCCLTests(t *testing.T) {
	want := map[string]int64{
		"allreduce": 40, "broadcast": 40, "reduce": 40, "scan": 40, "exscan": 40, "sendrecv": 40,
		"alltoall": 120, "allgather": 120, "reduce_scatter": 120, "gather": 120, "scatter": 120,
		"alltoallv": 120, "allgatherv": 120, "reduce_scatterv": 120, "gatherv": 120, "scatterv": 120,
	}
	got := map[string]int64{}
	for _, c := range Collectives() {
		if c.HasData() {
			got[c.String()] = Call{Collective: c, Element: Element{Type: kernel.Float32}, Ranks: 3, Count: 10}.Bytes()
		}
	}
	assert.Equal(t, want, got)
}

func TestUnevenBlocks(t *testing.T) {
	call := Call{Collective: Collective{plan.Allgather, true}, Ranks: 3, Count: 10}
	assert.Equal(t, []int{15, 5, 10}, call.Counts(2))
	call.Kind = plan.Alltoall
	assert.Equal(t, [][]int{{15, 5, 10}, {5, 10, 15}, {10, 15, 5}}, [][]int{call.Counts(0), call.Counts(1), call.Counts(2)})
	assert.Equal(t, []Piece{{Span{0, 5}, 0, 0, 15}, {Span{5, 10}, 1, 1, 5}, {Span{15, 15}, 2, 2, 10}}, call.Pieces(1))
}

func TestPiecesTileTheOutputAndLieInTheInputs(t *testing.T) {
	for _, c := range Collectives() {
		for ranks := 1; ranks <= 5; ranks++ {
			for count := range 4 {
				call := Call{Collective: c, Ranks: ranks, Root: ranks / 2, Count: count}
				for rank := range ranks {
					end := 0
					for _, piece := range call.Pieces(rank) {
						assert.Equal(t, end, piece.Start, "%+v", call)
						end = piece.End()
						_, in := call.Spans(piece.Last)
						assert.LessOrEqual(t, piece.Offset+piece.Len, in.Len, "%+v", call)
					}
					if out, _ := call.Spans(rank); c.Kind != plan.Exscan || rank > 0 {
						assert.Equal(t, out.Len, end, "%+v", call)
					}
				}
			}
		}
	}
}
