package verify

// Result writes what the call must leave in rank's output.
func (d Data) Result(out []byte, rank int) {
	for _, piece := range d.Pieces(rank) {
		Repeat(d.cut(out, piece), d.pattern(piece, d.Reduces()))
	}
}
