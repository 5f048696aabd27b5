package sheet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// A heading says where the columns are.
type heading struct {
	Layout  *Layout
	columns map[string]int
	width   int
	// Title is what stands above it.
	Title string
	// shifted is the heading of the rows that have one cell more, if there can be such.
	shifted *heading
}

func newHeading(l *Layout, cells []string, title string) (heading, error) {
	h := heading{Layout: l, columns: map[string]int{}, Title: title}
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
	missing := lo.Filter(l.required, func(name string, _ int) bool { return !h.Has(name) && !slices.Contains(l.optional, name) })
	if len(missing) > 0 {
		return h, fmt.Errorf("there is no column %s", strings.Join(missing, " or "))
	}
	// Some MPI builds of rccl-tests write the node count and do not name it.
	if l == RCCL && h.Has("rankspernode") && !h.Has("nodes") {
		shifted, err := newHeading(l, slices.Insert(slices.Clone(cells), h.columns["collective"]+1, "nodes"), title)
		h.shifted = &shifted
		return h, err
	}
	return h, nil
}

// Has reports whether there is such a column.
func (h heading) Has(name string) bool { _, ok := h.columns[name]; return ok }

func (h heading) record(row sheetRow) *Record {
	if h.shifted != nil && h.shifted.fits(row.cells) && startsWithDigit(strings.TrimSpace(row.cells[h.columns["type"]])) {
		h = *h.shifted
	}
	if !h.fits(row.cells) {
		return &Record{Line: row.line, Err: fmt.Errorf("%d cells under %d column names", len(row.cells), h.width)}
	}
	r := &Record{heading: h, cells: row.cells, Line: row.line}
	// What import prints of collectives and of a pipeline together has the columns of both.
	if h.Has("collective") && h.Has("backend") && h.Layout != RCCL {
		if r.Layout = Collectives; r.Text("backend") != "" {
			r.Layout = Pipeline
		}
	}
	return r
}

// fits refuses a short row, which may have been cut off within a number.
func (h heading) fits(cells []string) bool {
	return h.Layout != nil && len(cells) >= h.width && strings.TrimSpace(strings.Join(cells[h.width:], "")) == ""
}
