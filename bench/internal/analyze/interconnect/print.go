package interconnect

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// Print writes the named links as a table, with their sources as footnotes.
func Print(w io.Writer) error {
	var sources []string
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "name\tclass\tGB/s one way\tboth ways\tof\tsource")
	for _, l := range table {
		if !slices.Contains(sources, l.Source) {
			sources = append(sources, l.Source)
		}
		fmt.Fprintf(out, "%s\t%s\t%g\t%g\t%s\t[%d]\n", l.Name, l.Class, l.GBs, 2*l.GBs, l.Of, 1+slices.Index(sources, l.Source))
	}
	fmt.Fprint(out, "\nBenchmarks count one way; data sheets often add both. NAME:N is N links, as in ib-ndr:8 for 8 ports a node.\n\n")
	for i, source := range sources {
		fmt.Fprintf(out, "[%d] %s\n", i+1, source)
	}
	return out.Flush()
}
