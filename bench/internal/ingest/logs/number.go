package logs

import (
	"math"
	"strconv"
	"strings"
)

// maxSize bounds sizes and counts, so that they are exact as floats.
const maxSize = 1 << 53

// Whole reads a size or a count.
func Whole(cell string) (int64, bool) {
	if cell == "" || skip(cell, 0, isDigit) < len(cell) {
		return 0, false
	}
	n, err := strconv.ParseInt(cell, 10, 64)
	return n, err == nil && n <= maxSize
}

// Figure reads a number from 0 up, like 12, 0.50 or 1.6e+07.
func Figure(cell string) (float64, bool) {
	if cell == "" || !isDigit(cell[0]) || !isDigit(cell[len(cell)-1]) || !isDecimal(cell) {
		return math.NaN(), false
	}
	x, err := strconv.ParseFloat(cell, 64)
	if err != nil || x != 0 && !Plausible(x) {
		return math.NaN(), false
	}
	return x, true
}

// Plausible bounds the numbers above 0, so that whole ones fit an int64 and ratios stay finite.
func Plausible(x float64) bool { return x >= 1e-18 && x <= 1e18 }

// isDecimal spares ParseFloat dates and addresses, and keeps from it the other forms that it knows.
func isDecimal(cell string) bool {
	at := skip(cell, 0, isDigit)
	if at < len(cell) && cell[at] == '.' {
		at = skip(cell, at+1, isDigit)
	}
	return at == len(cell) || cell[at]|0x20 == 'e' && !strings.Contains(cell, "_")
}

// LooksLikeRow reports whether cells are mostly numbers, and a fraction among them: a row, however damaged.
func LooksLikeRow(cells []string) bool {
	numbers, fraction := 0, false
	for _, cell := range cells {
		if _, ok := Figure(cell); ok {
			numbers, fraction = numbers+1, fraction || strings.Contains(cell, ".")
		}
	}
	return 2*numbers >= len(cells) && fraction
}

// LastCells returns the last n cells of a line, or all if it has fewer. It spares the lines of a large log the rest of the split.
func LastCells(line string, n int) []string {
	at := len(line)
	for range n {
		for at > 0 && isSpace(line[at-1]) {
			at--
		}
		for at > 0 && !isSpace(line[at-1]) {
			at--
		}
	}
	return strings.Fields(line[at:])
}

// EndsInRow reports whether a line ends in width cells that would be a later row of a table whose sizes double.
// Such a row follows a message that had no end of line, or a prefix that the heading lacks.
func (t *Table) EndsInRow(line string, width int) bool {
	cells := LastCells(line, width)
	if width < 2 || len(cells) < width || !LooksLikeRow(cells[len(cells)-width+1:]) {
		return false
	}
	cell, last := cells[len(cells)-width], int64(0)
	if len(t.Rows) > 0 {
		last = t.Rows[len(t.Rows)-1].Size
	}
	size, _ := Whole(cell[len(strings.TrimRight(cell, "0123456789")):])
	return size > last && size&(size-1) == 0 || last > 0 && strings.HasSuffix(cell, strconv.FormatInt(2*last, 10))
}

// BehindText is why a row that does not begin its line is not read: it may be another job's.
const BehindText = "other text stands before it or within it"

// StartsWithDigit reports whether the line could be a row.
func (t Text) StartsWithDigit() bool { return t.Text != "" && isDigit(t.Text[0]) }

// LosesDigits reports whether the end of the file or a message cuts short a last cell that is printed with two decimals.
func (t Text) LosesDigits() bool {
	_, decimals, _ := strings.Cut(t.Text[strings.LastIndexAny(t.Text, " \t")+1:], ".")
	return (t.Torn || t.Cut) && len(decimals) < 2
}
