package interconnect

import (
	"fmt"
	"io"
	"slices"

	"github.com/tutti-hpc/tutti/bench/internal/output/table"
)

// Print writes the named links as a table, with their sources as footnotes.
func Print(w io.Writer) error {
	var sources []string
	rows := [][]string{{"name", "class", "GB/s one way", "both ways", "of", "source"}}
	for _, l := range named {
		if !slices.Contains(sources, l.Source) {
			sources = append(sources, l.Source)
		}
		note := fmt.Sprintf("[%d]", 1+slices.Index(sources, l.Source))
		rows = append(rows, []string{l.Name, fmt.Sprint(l.Class), fmt.Sprint(l.GBs), fmt.Sprint(2 * l.GBs), l.Of, note})
	}
	text := table.Align("llrr", rows) + "\nBenchmarks count one way; data sheets often add both. NAME:N is N links, as in ib-ndr:8 for 8 ports a node.\n\n"
	for i, source := range sources {
		text += fmt.Sprintf("[%d] %s\n", i+1, source)
	}
	_, err := io.WriteString(w, text)
	return err
}
