package dataset

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/tutti-hpc/tutti/bench/internal/ingest/logs"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/nccl"
)

const (
	// maxSheet bounds a CSV file, which is held in memory. It has room for half a million rows.
	maxSheet = 128 << 20
	// maxComplaints bounds the rows of one file that are named in warnings.
	maxComplaints = 10
)

// A layout is a set of CSV columns.
type layout struct {
	// required are the columns that a row cannot do without. Any two of them mark the heading.
	required []string
	// figures are the columns with fractions, which show the file's decimal mark.
	figures []string
	// optional are those of required that a sheet of another program lacks.
	optional []string
	add      func(*sheet, *record)
}

var layouts = []*layout{&collectiveLayout, &pipelineLayout, &rcclLayout}

// A sheet is a CSV file that is being read.
type sheet struct {
	*Set
	Options
	path string
	// printed holds the rows of rccl-tests, which make tables when all are read.
	printed []nccl.Record
}

func isHeading(cells []string) bool { return layoutIfWords(cells) != nil }

func isSheet(head []byte) bool { return delimiter(head, isHeading) != 0 }

// isWholeSheet reports whether there is a heading with all the columns that its rows need.
func isWholeSheet(head []byte) bool {
	return delimiter(head, func(cells []string) bool {
		l := layoutIfWords(cells)
		if l == nil {
			return false
		}
		_, err := newHeading(l, cells, "")
		return err == nil
	}) != 0
}

// delimiter returns what separates the cells of the first heading, or 0 if there is none.
func delimiter(head []byte, isHeading func(cells []string) bool) rune {
	for line := range bytes.FieldsFuncSeq(head, func(r rune) bool { return r == '\n' || r == '\r' }) {
		for _, comma := range ",;\t|" {
			if bytes.ContainsRune(line, comma) && isHeading(strings.Split(string(line), string(comma))) {
				return comma
			}
		}
	}
	return 0
}

// aliases gives our names for the columns of other programs' microbatching sheets.
var aliases = map[string]string{
	"batch_size": "batch", "batch_sz": "batch", "batchsize": "batch",
	"microbatch_size": "microbatch", "micro_batch_size": "microbatch", "micro_batch": "microbatch", "mb": "microbatch", "mb_size": "microbatch",
	"tokens_per_second": "tokens_per_s", "tokens_per_sec": "tokens_per_s", "tokens_s": "tokens_per_s", "tokens_sec": "tokens_per_s",
	"tok_s": "tokens_per_s", "tok_sec": "tokens_per_s",
	"avg_iteration_time_ms": "iteration_ms", "iteration_time_ms": "iteration_ms", "response_time_ms": "iteration_ms", "step_time_ms": "iteration_ms",
}

func columnName(cell string) string {
	words := strings.FieldsFunc(strings.ToLower(cell), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("_-/()\"#\ufeff", r) })
	name := strings.Join(words, "_")
	return cmp.Or(aliases[name], name)
}

// layoutOf returns the layout with the most of its columns among the cells, or nil if they are no heading.
func layoutOf(cells []string) (best *layout) {
	names, most := Distinct(cells, columnName), 1
	for _, l := range layouts {
		if n := len(Filter(names, func(name string) bool { return slices.Contains(l.required, name) })); n > most && (l != &rcclLayout || n > 3) {
			best, most = l, n
		}
	}
	return best
}

// A sheetRow is a row of a CSV file, or the reason why it has no cells.
type sheetRow struct {
	line  int
	cells []string
	err   error
	// torn says that the file ends in this row, with no end of line.
	torn bool
}

func (r sheetRow) blank() bool {
	return r.err == nil && !slices.ContainsFunc(r.cells, func(cell string) bool { return strings.Trim(cell, " \t\r\n\x00\x1a\u00a0\ufffd") != "" })
}

// readRows splits a file at the delimiter of its first heading.
func readRows(in io.Reader, isHeading func(cells []string) bool) ([]sheetRow, error) {
	content, err := io.ReadAll(io.LimitReader(in, maxSheet+1))
	switch {
	case err != nil:
		return nil, err
	case len(content) > maxSheet:
		return nil, fmt.Errorf("a CSV file may have up to %d MiB; split it", maxSheet>>20)
	}
	if !bytes.Contains(content, []byte("\n")) {
		content = bytes.ReplaceAll(content, []byte("\r"), []byte("\n"))
	}
	reader := csv.NewReader(bytes.NewReader(content))
	if reader.Comma = delimiter(content[:min(len(content), 2*headSize)], isHeading); reader.Comma == 0 {
		return nil, errors.New("the file has no row of column names")
	}
	reader.FieldsPerRecord, reader.TrimLeadingSpace = -1, reader.Comma != '\t'
	var rows []sheetRow
	for len(rows) <= logs.MaxRows {
		cells, err := reader.Read()
		if parse, ok := errors.AsType[*csv.ParseError](err); ok {
			rows = append(rows, sheetRow{line: parse.StartLine, err: quoteError(parse)})
		} else if err != nil {
			if len(rows) > 0 {
				rows[len(rows)-1].torn = !bytes.HasSuffix(content, []byte("\n"))
			}
			return rows, nil // the end: reading from memory has no other error
		} else {
			line, _ := reader.FieldPos(0)
			rows = append(rows, sheetRow{line: line, cells: cells})
		}
	}
	return nil, logs.ErrTooManyRows
}

// readSheet reads CSV with a row of column names, also after a spreadsheet has saved it again, or with several joined into one.
func (o Options) readSheet(in io.Reader, path string) (*Set, error) {
	rows, err := readRows(in, isHeading)
	if err != nil {
		return nil, err
	}
	records, err := underHeadings(rows)
	if err != nil {
		return nil, err
	}
	return o.readRecords(records, path), nil
}

func (o Options) readRecords(records []*record, path string) *Set {
	s, mark, bad := &sheet{Set: new(Set), Options: o, path: path}, decimalMark(records), 0
	several := len(Distinct(records, (*record).from)) > 1
	for _, r := range records {
		if r.err == nil {
			r.mark, r.source = mark, path
			if several && r.from() != "" {
				r.source += "/" + r.from()
			}
			r.layout.add(s, r)
		}
		if r.err == nil {
			s.noteRounding(r)
			continue
		}
		if bad++; bad <= maxComplaints {
			s.Warnings = append(s.Warnings, Warning{path, r.line, r.err.Error() + "; the row is left out"})
		}
	}
	if bad > maxComplaints {
		s.Warnings = append(s.Warnings, Warning{Path: path, Text: fmt.Sprintf("%d more rows are left out", bad-maxComplaints)})
	}
	s.noteLostLetters(records)
	inferRequests(s.Set)
	log := o.newLog(path)
	nccl.AddRecords(log, s.printed)
	if n := len(records); n > 0 && records[n-1].torn && records[n-1].err != nil {
		s.cutOff(log.Current(), records[n-1].line)
	}
	s.addLog(log)
	return s.Set
}

// noteRounding tells of a size that a spreadsheet saved as it showed it in a narrow column.
func (s *sheet) noteRounding(r *record) {
	for _, name := range []string{"size", "bytes", "block_bytes"} {
		if r.losesDigits(name) {
			s.Notes = append(s.Notes, Warning{s.path, r.line, fmt.Sprintf("%s is %s, which a spreadsheet may have rounded; save it with all its digits", name, r.text(name))})
			return
		}
	}
}

// noteLostLetters tells of the first row with a character that could not be decoded.
func (s *sheet) noteLostLetters(records []*record) {
	for _, r := range records {
		for _, name := range []string{"collective", "algorithm", "backend", "label", "settings", "source", "gpu"} {
			if text := r.text(name); strings.ContainsRune(text, unicode.ReplacementChar) {
				s.Warnings = append(s.Warnings, Warning{s.path, r.line, fmt.Sprintf("%s is %.40q, with letters that are not UTF-8; names that differ only in those count as one, so save the file as CSV UTF-8", name, text)})
				return
			}
		}
	}
}

// cutOff marks the last run of a file that ends within a row. The table is nil unless the rows are rccl-tests'.
func (s *sheet) cutOff(t *logs.Table, line int) {
	if t != nil {
		t.CutOff, t.LastLine = true, line
		return
	}
	for i := range s.Rows {
		s.Rows[i].Incomplete = s.Rows[i].Incomplete || s.Rows[i].Source == s.Rows[len(s.Rows)-1].Source
	}
}

// underHeadings returns the rows under each heading. Titles, comments and empty rows are passed over.
func underHeadings(rows []sheetRow) ([]*record, error) {
	var (
		records []*record
		current heading
		title   string
	)
	rows = Filter(rows, func(row sheetRow) bool { return !row.blank() })
	for i, row := range rows {
		switch l := layoutIfWords(row.cells); {
		case l != nil:
			var err error
			if current, err = newHeading(l, row.cells, title); err != nil {
				return nil, fmt.Errorf("line %d: %w", row.line, err)
			}
			title = ""
		case current.layout == nil || row.isTitle() && i+1 < len(rows) && isHeading(rows[i+1].cells):
			title = strings.Join(append([]string{title[:min(len(title), 200)]}, row.cells...), " ")
		case row.err != nil:
			records = append(records, &record{line: row.line, err: row.err, torn: row.torn})
		case !strings.HasPrefix(row.cells[0], "#") || current.fits(row.cells):
			r := current.record(row)
			r.torn = row.torn && len(row.cells) > 1 && len(records) > 0 && len(row.cells) < len(rows[i-1].cells)
			records = append(records, r)
		}
	}
	return records, nil
}

func (r sheetRow) isTitle() bool {
	return r.err == nil && sheetRow{cells: r.cells[1:]}.blank() && !startsWithDigit(r.cells[0])
}

func startsWithDigit(cell string) bool { return cell != "" && cell[0] >= '0' && cell[0] <= '9' }

// layoutIfWords spares most rows the search for column names: a heading has no numbers.
func layoutIfWords(cells []string) *layout {
	if slices.ContainsFunc(cells, startsWithDigit) {
		return nil
	}
	return layoutOf(cells)
}

func quoteError(parse *csv.ParseError) error {
	if parse.Line > parse.StartLine {
		return fmt.Errorf("a quote is not closed, which takes in all up to line %d", parse.Line)
	}
	return parse.Err
}
