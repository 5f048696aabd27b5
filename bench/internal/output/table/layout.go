package table

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Width is the number of terminal columns that printed text keeps within.
const Width = 100

const gutter = 2

// A column holds the cells of a table from the top down, headings included.
type column struct {
	cells []string
	left  bool // aligned left, like text
}

func (c *column) add(cells ...string) { c.cells = append(c.cells, cells...) }

func (c column) width() int {
	widest := 0
	for _, cell := range c.cells {
		widest = max(widest, utf8.RuneCountInString(cell))
	}
	return widest
}

// span returns the width of columns side by side.
func span(columns ...column) int {
	total := 0
	for _, c := range columns {
		total += gutter + c.width()
	}
	return total
}

// sideBySide lays out columns of equal height.
func sideBySide(out *strings.Builder, columns ...column) {
	lines := make([]string, len(columns[0].cells))
	for _, c := range columns {
		width := c.width()
		for i, cell := range c.cells {
			padding := strings.Repeat(" ", width-utf8.RuneCountInString(cell))
			if c.left {
				cell += padding
			} else {
				cell = padding + cell
			}
			lines[i] += strings.Repeat(" ", gutter) + Printable(cell)
		}
	}
	for _, line := range lines {
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

// inPanels lays out blocks of columns beside first, and begins again below where the next would not fit.
func inPanels(out *strings.Builder, first column, blocks [][]column) {
	panel := []column{first}
	for _, block := range blocks {
		if len(panel) > 1 && span(panel...)+span(block...) > Width {
			sideBySide(out, panel...)
			out.WriteByte('\n')
			panel = []column{first}
		}
		panel = append(panel, block...)
	}
	sideBySide(out, panel...)
}

// Wrap breaks text into lines that fit Width. The first begins with lead, and the others are indented to match.
func Wrap(lead, text string) string {
	var out strings.Builder
	indent := utf8.RuneCountInString(lead)
	out.WriteString(lead)
	used := indent
	for word := range strings.FieldsSeq(Printable(text)) {
		length := utf8.RuneCountInString(word)
		if used > indent && used+1+length > Width {
			out.WriteString("\n" + strings.Repeat(" ", indent))
			used = indent
		} else if used > indent {
			out.WriteByte(' ')
			used++
		}
		out.WriteString(word)
		used += length
	}
	return out.String() + "\n"
}

// Printable keeps labels and files from sending control codes to the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
