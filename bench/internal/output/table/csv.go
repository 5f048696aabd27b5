package table

import (
	"encoding/csv"
	"io"
	"strings"
)

// A CSV writes records under one heading. It keeps its first error for Flush.
type CSV struct {
	out   *csv.Writer
	place map[string]int // of each column
}

// NewCSV writes a heading with the names of the given fields, each once.
func NewCSV(w io.Writer, columns Record) *CSV {
	c := &CSV{csv.NewWriter(w), map[string]int{}}
	var names []string
	for _, f := range columns {
		if _, known := c.place[f.name]; !known {
			c.place[f.name], names = len(names), append(names, f.name)
		}
	}
	_ = c.out.Write(names)
	return c
}

// Write adds a row, whose fields must be among the columns. Text that a spreadsheet would run as a formula gets an apostrophe before it.
func (c *CSV) Write(r Record) {
	line := make([]string, len(c.place))
	for _, f := range r {
		formula := f.text && strings.IndexAny(strings.TrimLeft(f.value, " "), "=+-@\t\r\n") == 0
		line[c.place[f.name]] = when(formula, "'") + f.value
	}
	_ = c.out.Write(line)
}

// Flush passes on what has been written.
func (c *CSV) Flush() error {
	c.out.Flush()
	return c.out.Error()
}
