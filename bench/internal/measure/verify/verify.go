// Package verify makes a call's inputs and counts what is wrong in its outputs.
//
// An input is a function of seed, rank and index, so each rank works out its
// own result without communication and without the library's kernels. Inputs
// repeat with a prime period, which makes filling and checking as fast as
// copying, and needs no second buffer.
package verify

import (
	"bytes"
	"math"

	"github.com/tutti-hpc/tutti/bench/internal/measure/workload"
	"github.com/tutti-hpc/tutti/internal/kernel"
)

// Data is one set of inputs to a call. Another seed gives other inputs, so
// that what an earlier call left behind cannot pass for a result.
type Data struct {
	workload.Call
	Seed uint64
	// Premultiplied allows for an average of floats whose terms are scaled before they are added, as NCCL's are.
	Premultiplied bool
	// FullRange gives an average terms whose sum does not fit their type. Only Tutti's own promises the mean of those.
	FullRange bool
}

// Fill writes rank's input.
func (d Data) Fill(in []byte, rank int) { Repeat(in, d.Input(rank)) }

// Input returns one period of rank's input, for Repeat.
func (d Data) Input(rank int) []byte { return d.pattern(d.inputPiece(rank), false) }

func (d Data) inputPiece(rank int) workload.Piece {
	_, in := d.Spans(rank)
	return workload.Piece{Span: workload.Span{Len: in.Len}, First: rank, Last: rank}
}

// Poison makes every element of rank's output differ from the right result.
// If input and output share a buffer, call Fill after it.
func (d Data) Poison(out []byte, rank int) {
	for _, piece := range d.Pieces(rank) {
		poison := d.pattern(piece, d.Reduces())
		for i := range poison {
			poison[i] ^= 0xff
		}
		Repeat(d.cut(out, piece), poison)
	}
}

// Wrong counts the elements of rank's output that are not the result, and those of its input that changed.
func (d Data) Wrong(out, in []byte, rank int) int64 {
	var wrong int64
	for _, piece := range d.Pieces(rank) {
		wrong += d.differences(d.cut(out, piece), d.pattern(piece, d.Reduces()))
	}
	if d.KeepsInput(rank) {
		wrong += Data{Call: d.Call}.differences(in, d.Input(rank))
	}
	return wrong
}

// Repeat fills buf with copies of pattern.
func Repeat(buf, pattern []byte) {
	for len(buf) > 0 && len(pattern) > 0 {
		buf = buf[copy(buf, pattern):]
	}
}

func (d Data) cut(buf []byte, piece workload.Piece) []byte {
	return buf[piece.Start*d.Width() : piece.End()*d.Width()]
}

// period is prime and no divisor of the block length, so a misplaced block or tile shows.
func (d Data) period() int {
	if d.Count%1021 == 0 {
		return 1031
	}
	return 1021
}

// pattern returns the first period of a piece: its ranks' inputs combined, or the input of its one rank.
func (d Data) pattern(piece workload.Piece, combined bool) []byte {
	width, period := d.Width(), d.period()
	pattern := make([]byte, width*min(piece.Len, period))
	for i := range len(pattern) / width {
		element, index := pattern[i*width:][:width], (piece.Offset+i)%period
		switch {
		case !d.Reduces():
			d.noise(element, piece.First, index)
		case combined:
			d.encode(element, d.result(piece.First, piece.Last, index))
		default:
			d.encode(element, d.operand(piece.First, index))
		}
	}
	return pattern
}

func (d Data) differences(buf, pattern []byte) int64 {
	var n int64
	for len(buf) > 0 {
		got := buf[:min(len(buf), len(pattern))]
		buf = buf[len(got):]
		if bytes.Equal(got, pattern[:len(got)]) {
			continue
		}
		for at := 0; at < len(got); at += d.Width() {
			if !d.same(got[at:], pattern[at:]) {
				n++
			}
		}
	}
	return n
}

// same compares the elements at the start of a and b, but not the padding between a value and its index.
func (d Data) same(a, b []byte) bool {
	if d.Premultiplied && d.Op == kernel.Avg && !d.IsInteger() && d.Ranks&(d.Ranks-1) != 0 {
		// The factor, the terms and each partial sum round, the last by at most half a unit in the last place of the largest operand.
		return math.Abs(d.decode(a)-d.decode(b)) <= math.Ldexp(float64(d.share())*float64(d.Ranks+2), -d.exactBits())
	}
	size := d.Type.Size()
	return bytes.Equal(a[:size], b[:size]) && (!d.IsLocated() || bytes.Equal(a[8:16], b[8:16]))
}
