package dataset

import (
	"fmt"
	"slices"
	"strings"
)

// A heading says where the columns are.
type heading struct {
	layout  *layout
	columns map[string]int
	width   int
	// title is what stands above it.
	title string
	// shifted is the heading of the rows that have one cell more, if there can be such.
	shifted *heading
}

func newHeading(l *layout, cells []string, title string) (heading, error) {
	h := heading{layout: l, columns: map[string]int{}, title: title}
	for i, cell := range cells {
		name := columnName(cell)
		if name == "" {
			continue
		}
		if _, twice := h.columns[name]; twice {
			return h, fmt.Errorf("two columns are named %.40q", name)
		}
		h.columns[name], h.width = i, i+1
	}
	missing := Filter(l.required, func(name string) bool { return !h.has(name) && !slices.Contains(l.optional, name) })
	if len(missing) > 0 {
		return h, fmt.Errorf("there is no column %s", strings.Join(missing, " or "))
	}
	// Some MPI builds of rccl-tests write the node count and do not name it.
	if l == &rcclLayout && h.has("rankspernode") && !h.has("nodes") {
		shifted, err := newHeading(l, slices.Insert(slices.Clone(cells), h.columns["collective"]+1, "nodes"), title)
		h.shifted = &shifted
		return h, err
	}
	return h, nil
}

func (h heading) has(name string) bool { _, ok := h.columns[name]; return ok }

func (h heading) record(row sheetRow) *record {
	if h.shifted != nil && h.shifted.fits(row.cells) && startsWithDigit(strings.TrimSpace(row.cells[h.columns["type"]])) {
		h = *h.shifted
	}
	if !h.fits(row.cells) {
		return &record{line: row.line, err: fmt.Errorf("%d cells under %d column names", len(row.cells), h.width)}
	}
	r := &record{heading: h, cells: row.cells, line: row.line}
	// What import prints of collectives and of a pipeline together has the columns of both.
	if h.has("collective") && h.has("backend") && h.layout != &rcclLayout {
		if r.layout = &collectiveLayout; r.text("backend") != "" {
			r.layout = &pipelineLayout
		}
	}
	return r
}

// fits refuses a short row, which may have been cut off within a number.
func (h heading) fits(cells []string) bool {
	return h.layout != nil && len(cells) >= h.width && strings.TrimSpace(strings.Join(cells[h.width:], "")) == ""
}
