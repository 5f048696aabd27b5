package table

import (
	"encoding/json"

	"github.com/tutti-hpc/tutti/bench/internal/result"
)

// A Cell is one column's value in a row that another package completes. An empty value is not known.
type Cell struct {
	Name, Value string
	// Text says that the value is no number or truth value.
	Text bool
}

// Cells returns a row's columns of CSV and JSON.
func Cells(h result.Header, r result.Row, source string) []Cell {
	all := fields(h, r, source)
	cells := make([]Cell, len(all))
	for i, f := range all {
		cells[i] = f.cell()
	}
	return cells
}

func (f field) cell() Cell { return Cell{f.name, f.value, f.text} }

// CSV returns the value in a form that a spreadsheet will not run.
func (c Cell) CSV() string {
	if c.Text {
		return Inert(c.Value)
	}
	return c.Value
}

// AppendJSON appends the cell as a member of an object.
func (c Cell) AppendJSON(object []byte) []byte {
	value := []byte(c.Value)
	switch {
	case c.Value == "":
		value = []byte("null")
	case c.Text:
		value, _ = json.Marshal(c.Value) // A string always encodes.
	}
	return append(append(object, `"`+c.Name+`":`...), value...)
}
