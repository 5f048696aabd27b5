package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// corner matches the cell where the two headings of a pivoted table meet, like "MB\Batch_Sz": that of the rows, then that of the columns.
var corner = regexp.MustCompile(`(?i)^(?:(mb|micro[ _-]?batch)|batch)(?:[ _]?(?:sz|size))?\s*[\\/]\s*(?:mb|micro[ _-]?batch|batch)(?:[ _]?(?:sz|size))?$`)

func isPivot(head []byte) bool {
	return delimiter(head, func(cells []string) bool { return slices.ContainsFunc(cells, isCorner) }) != 0
}

func isCorner(cell string) bool {
	return strings.ContainsAny(cell, `\/`) && corner.MatchString(strings.Trim(cell, " \t\""))
}

// A grid is a sheet with tables anywhere on it.
type grid struct {
	rows []sheetRow
	// used holds the row and column of each cell that belongs to a table.
	used map[[2]int]bool
}

func (g *grid) cell(row, column int) string {
	if row < 0 || row >= len(g.rows) || column >= len(g.rows[row].cells) {
		return ""
	}
	return strings.TrimSpace(g.rows[row].cells[column])
}

// take returns a cell, and marks it as used.
func (g *grid) take(row, column int) string {
	g.used[[2]int{row, column}] = true
	return g.cell(row, column)
}

// pivotHeading names the cells of the records that the tables are turned into.
var pivotHeading = heading{layout: &pipelineLayout, columns: map[string]int{"batch": 0, "microbatch": 1, "iteration_ms": 2, "tokens_per_s": 3}, width: 4}

// readPivot reads tables of microbatch against batch size: one of times and one of throughputs, each under a title that says which.
func (o Options) readPivot(in io.Reader, path string) (*Set, error) {
	rows, err := readRows(in, func(cells []string) bool { return slices.ContainsFunc(cells, isCorner) })
	if err != nil {
		return nil, err
	}
	g := &grid{rows, map[[2]int]bool{}}
	var records []*record
	points := map[[2]string]*record{}
	for i, row := range rows {
		for j, cell := range row.cells {
			if !isCorner(cell) {
				continue
			}
			if err := g.unpivot(i, j, func(line int, sizes [2]string, metric, value string) {
				r := points[sizes]
				if at := pivotHeading.columns[metric]; r == nil || r.cells[at] != "" {
					r = &record{heading: pivotHeading, line: line, cells: []string{sizes[0], sizes[1], "", ""}}
					r.title, records, points[sizes] = strings.Join(rows[0].cells, " "), append(records, r), r
				}
				r.cells[pivotHeading.columns[metric]] = value
			}); err != nil {
				return nil, fmt.Errorf("line %d: %w", row.line, err)
			}
		}
	}
	s := o.readRecords(records, path)
	if left := g.unused(); len(left) > 0 {
		s.Notes = append(s.Notes, Warning{path, left[0], fmt.Sprintf("numbers that are in no table of microbatch against batch size are left out, up to line %d", left[len(left)-1])})
	}
	return s, nil
}

// unpivot passes each value of the table with this corner to add, with its batch and microbatch size.
func (g *grid) unpivot(top, left int, add func(line int, sizes [2]string, metric, value string)) error {
	width := 0
	for startsWithDigit(g.cell(top, left+width+1)) {
		width++
	}
	metric := ""
	for above := top - 1; above >= max(top-4, 0) && metric == "" && !g.used[[2]int{above, left}]; above-- {
		for j := left; j <= left+width && metric == ""; j++ {
			metric = metricOf(g.cell(above, j))
		}
	}
	if metric == "" {
		return errors.New(`no title above the table says what it holds; write "time ms" or "tokens/s" there`)
	}
	microRows := corner.FindStringSubmatch(strings.Trim(g.take(top, left), " \t\""))
	for j := left + 1; j <= left+width; j++ {
		g.take(top, j)
	}
	for i := top + 1; startsWithDigit(g.cell(i, left)) || i < len(g.rows) && g.rows[i].blank(); i++ {
		side := plainSize(g.take(i, left))
		for j := left + 1; j <= left+width; j++ {
			sizes := [2]string{plainSize(g.cell(top, j)), side}
			if microRows == nil || microRows[1] == "" {
				sizes = [2]string{sizes[1], sizes[0]}
			}
			if value := g.take(i, j); value != "" {
				add(g.rows[i].line, sizes, metric, value)
			}
		}
	}
	return nil
}

// plainSize spells "4.0" and "4E+00" as "4", so that both tables find the same point.
func plainSize(cell string) string {
	if x, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64); err == nil && !ambiguous.MatchString(cell) && x == math.Trunc(x) && x < 1e9 {
		return strconv.Itoa(int(x))
	}
	return cell
}

var milliseconds = regexp.MustCompile(`(?i)(^|[^a-z])(ms|msec|milliseconds)($|[^a-z])`)

func metricOf(title string) string {
	switch lower := strings.ToLower(title); {
	case strings.Contains(lower, "tok"):
		return "tokens_per_s"
	case milliseconds.MatchString(title):
		return "iteration_ms"
	}
	return ""
}

// unused returns the lines with a number that no table took, or that could not be split into cells.
func (g *grid) unused() []int {
	var lines []int
	for i, row := range g.rows {
		left := row.err != nil
		for j := range row.cells {
			left = left || startsWithDigit(g.cell(i, j)) && !g.used[[2]int{i, j}]
		}
		if left {
			lines = append(lines, row.line)
		}
	}
	return lines
}

// backendOf names the backend of a sheet that has no column for it, from its title or else its path.
func backendOf(title, path string) string {
	name := filepath.Base(path)
	for _, text := range []string{title, name} {
		words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r < 'a' || r > 'z' })
		if i := slices.IndexFunc(words, func(word string) bool {
			return slices.Contains([]string{"nccl", "rccl", "nvshmem", "mpi", "gloo"}, word)
		}); i >= 0 {
			return words[i]
		}
	}
	return cmp.Or(strings.ToLower(bare(name)), "unknown")
}

// noTimes reports whether a row of the pipeline has sizes and no figures, as when the run had too little memory.
func (r *record) noTimes() bool {
	return math.IsNaN(r.figure("tokens_per_s")) && math.IsNaN(r.figure("iteration_ms")) && r.err == nil
}
