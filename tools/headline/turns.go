package main

import (
	"slices"

	"github.com/samber/lo"
)

// A side launches one program, and returns its times.
type side func() ([]row, error)

// byTurns launches the sides one after the other, and returns the rows of each. Odd rounds go backwards, so that
// a drift favours none. Only neighbours should be compared: a host can change short times threefold within a minute.
func byTurns(round int, sides ...side) ([][]row, error) {
	rows, order := make([][]row, len(sides)), lo.Range(len(sides))
	if round%2 == 1 {
		slices.Reverse(order)
	}
	for _, i := range order {
		var err error
		if rows[i], err = sides[i](); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// paired returns our rows of one round, under the rival's name and with the speed-up over the rival's row of the same size.
func paired(round int, ours []row, rival string, theirs []row) []row {
	return lo.FilterMap(ours, func(r row, _ int) (row, bool) {
		other, found := lo.Find(theirs, r.sameCase)
		r.Algorithm, r.round = rival, round
		return r.against(other.Time), found
	})
}
