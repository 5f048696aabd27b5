package call

import "github.com/tutti-hpc/tutti/internal/plan/record"

// Tiling is the programs of a call. A long vector passes through one of them tile by tile, and its rest through another.
// That bounds the scratch, and keeps a tile in the cache from one step to the next.
type Tiling[P any] struct {
	Tile, Rest P
	Tiles      int      // how often Tile runs; if that is 0, there is no Tile
	Average    *Average // nil unless the call is one
	Widened    bool     // the programs add its widened terms, and are otherwise its shortcut

	withinSrc                  bool
	tileBytes, restOut, restIn int // in the caller's buffers
}

// Cut divides a vector into tiles of so many bytes as they travel, if it is longer and its collective allows that. It compiles each shape.
func Cut[P any](a *Admitted, tileBytes int, compile func(record.Call) (P, error)) (t Tiling[P], err error) {
	t = Tiling[P]{Average: a.Average, Widened: a.Widened, withinSrc: a.WithinSrc}
	rest, size := a.Shape, a.Element.Size
	if perTile := max(tileBytes/max(a.Width, 1), 1); record.Elementwise(rest.Collective) && rest.Count > perTile && size > 0 {
		tile := rest
		tile.Count, t.Tiles, t.tileBytes = perTile, (rest.Count-1)/perTile, perTile*size
		rest.Count -= t.Tiles * perTile
		if t.Tile, err = compile(tile); err != nil {
			return t, err
		}
	}
	out, in := rest.Ranges()
	t.restOut, t.restIn = out.Ref().Len*size, in.Ref().Len*size
	t.Rest, err = compile(rest)
	return t, err
}

// Whole is the tiling of a call that is neither cut nor an average.
func Whole[P any](a *Admitted, program P) Tiling[P] {
	return Tiling[P]{Rest: program, withinSrc: a.WithinSrc}
}

// Plain reports whether all that [Replay] does is to run Rest on the caller's dst and src.
func (t *Tiling[P]) Plain() bool { return t.Tiles == 0 && t.Average == nil && !t.withinSrc }

// LaneBytes returns the scratch that the output and the input of a widened average need.
func (t *Tiling[P]) LaneBytes() (out, in int) {
	return max(t.tileBytes, t.restOut) * t.Average.Growth(), max(t.tileBytes, t.restIn) * t.Average.Growth()
}

// Machine runs programs of type P on memory whose addresses are of type A. Lengths are bytes of the caller's elements.
type Machine[P, A any] interface {
	Add(address A, bytes int) A
	Run(program P, out, in A) error

	// The rest is for averages. Lanes returns scratch of the lengths that [Tiling.LaneBytes] gives.
	Lanes(outBytes, inBytes int) (out, in A)
	Widen(a *Average, lanes, src A, bytes int) error
	Narrow(a *Average, dst, lanes A, bytes int) error
	Divide(a *Average, dst A, bytes int) error
}

// Replay runs the programs of a call on its buffers.
func Replay[P, A any](t *Tiling[P], m Machine[P, A], dst, src A) error {
	for range t.Tiles {
		if err := replayTile(t, m, t.Tile, dst, src, t.tileBytes, t.tileBytes); err != nil {
			return err
		}
		// Away from the root a call lacks one of its buffers.
		if t.restOut > 0 {
			dst = m.Add(dst, t.tileBytes)
		}
		if t.restIn > 0 {
			src = m.Add(src, t.tileBytes)
		}
	}
	return replayTile(t, m, t.Rest, dst, src, t.restOut, t.restIn)
}

func replayTile[P, A any](t *Tiling[P], m Machine[P, A], program P, dst, src A, outBytes, inBytes int) error {
	a, out, in := t.Average, dst, src
	if t.Widened {
		out, in = m.Lanes(t.LaneBytes())
		if err := m.Widen(a, in, src, inBytes); err != nil {
			return err
		}
	} else if t.withinSrc {
		out = in
	}
	switch err := m.Run(program, out, in); {
	case err != nil || a == nil:
		return err
	case t.Widened && a.Terms > 0:
		return m.Narrow(a, dst, out, outBytes)
	case a.Terms > 1:
		return m.Divide(a, dst, outBytes)
	}
	return nil
}
