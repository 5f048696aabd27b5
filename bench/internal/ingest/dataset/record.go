package dataset

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// A record is one row of a CSV file. Its methods keep the first error in err.
type record struct {
	heading
	cells  []string
	line   int
	source string
	mark   string // the file's decimal mark, or empty if nothing shows it
	torn   bool   // the file ends before the row's last cell
	err    error
}

func (r *record) fail(name, want string) {
	if r.err == nil {
		r.err = fmt.Errorf("%s is %.40q, not %s", name, r.text(name), want)
	}
}

// text removes the apostrophe that keeps a spreadsheet from running a cell as a formula.
func (r *record) text(name string) string {
	i, ok := r.columns[name]
	if !ok || i >= len(r.cells) {
		return ""
	}
	cell := norm.NFC.String(strings.TrimSpace(strings.Trim(r.cells[i], "\x00")))
	if rest, quoted := strings.CutPrefix(cell, "'"); quoted && strings.IndexAny(strings.TrimLeft(rest, " "), "=+-@\t\r\n") == 0 {
		return rest
	}
	return cell
}

// word reads a name from a fixed vocabulary, which is all in lower case.
func (r *record) word(name string) string {
	if r.unknown(name) {
		return ""
	}
	return strings.ToLower(r.text(name))
}

// name refuses the words with which a spreadsheet's closing row begins.
func (r *record) name(column string) string {
	word := r.word(column)
	if slices.Contains([]string{"", "total", "totals", "grand total", "sum", "average", "mean"}, word) {
		r.fail(column, "the name of something measured")
	}
	return word
}

func (r *record) unknown(name string) bool {
	return slices.Contains([]string{"", "-", "na", "n/a", "#n/a", "nan", "null"}, strings.ToLower(r.text(name)))
}

func (r *record) truth(name string) bool {
	switch r.word(name) {
	case "true", "t", "yes", "y", "1", "1.0", "1,0", "wahr", "vrai", "verdadero":
		return true
	case "", "false", "f", "no", "n", "0", "0.0", "0,0", "falsch", "faux", "falso":
	default:
		r.fail(name, "true or false")
	}
	return false
}

// figure returns NaN for a value that is not known.
func (r *record) figure(name string) float64 {
	if r.unknown(name) {
		return math.NaN()
	}
	cell, mark := r.text(name), r.mark
	if mark == "" {
		if strings.Contains(cell, ",") && ambiguous.MatchString(cell) {
			r.fail(name, "plain: its comma may mark decimals or thousands, so save the file with decimal points")
		}
		mark = "."
	}
	if !numberWith[mark].MatchString(cell) {
		r.fail(name, "a number from 0 up with the decimal mark "+strconv.Quote(mark))
		return math.NaN()
	}
	x, err := strconv.ParseFloat(plain[mark].Replace(cell), 64)
	if err != nil || x != 0 && !plausible(x) {
		r.fail(name, "a number that a benchmark can yield")
		return math.NaN()
	}
	return x
}

// plausible bounds the numbers, so that whole ones fit an int64 and ratios stay finite.
func plausible(x float64) bool { return x >= 1e-18 && x <= 1e18 }

// time reads a figure that must be there.
func (r *record) time(name string) float64 {
	x := r.figure(name)
	if !(x > 0) {
		r.fail(name, "a number above zero")
	}
	return x
}

// interval reads the bounds around a median. Both are NaN unless they are known and enclose it.
func (r *record) interval(lowName, highName string, median float64) (low, high float64) {
	low, high = r.figure(lowName), r.figure(highName)
	if low > 0 && low <= median && median <= high {
		return low, high
	}
	return math.NaN(), math.NaN()
}

// whole returns otherwise for a value that is not known. Either must reach least.
func (r *record) whole(name string, least, otherwise int64) int64 {
	x := r.figure(name)
	if math.IsNaN(x) {
		x = float64(otherwise)
	}
	if x != math.Trunc(x) || x < float64(least) {
		r.fail(name, fmt.Sprintf("a whole number from %d up", max(least, 0)))
	}
	return int64(x)
}

// rounded matches a number with an exponent, and captures its decimals and the exponent.
var rounded = regexp.MustCompile(`^\+?\d(?:[.,](\d*))?[eE]\+?(\d{1,2})$`)

// losesDigits reports whether a whole number is spelled with fewer digits than it has, like 1.07E+09.
func (r *record) losesDigits(name string) bool {
	m := rounded.FindStringSubmatch(r.text(name))
	if m == nil {
		return false
	}
	exponent, _ := strconv.Atoi(m[2])
	return len(m[1]) < exponent
}

// from returns the file that the row was printed from, or for a repeat in a sweep the folder of them all.
func (r *record) from() string {
	source := r.text("source")
	if !r.unknown("repeat") {
		return source[:max(strings.LastIndexAny(source, `/\`), 0)]
	}
	return source
}

func (r *record) wrong() *int64 {
	if r.unknown("wrong") {
		return nil
	}
	return new(r.whole("wrong", 0, 0))
}

var (
	// numberWith holds the form of a number for each decimal mark. Thousands may be grouped,
	// also by U+FFFD, which is what a no-break space or an apostrophe of a Windows code page reads as.
	numberWith = map[string]*regexp.Regexp{
		".": regexp.MustCompile(`^\+?((\d+|[1-9]\d{0,2}([, '’\x{a0}\x{202f}\x{fffd}]\d{3})+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?$`),
		",": regexp.MustCompile(`^\+?((\d+|[1-9]\d{0,2}([. '’\x{a0}\x{202f}\x{fffd}]\d{3})+)(,\d*)?|,\d+)([eE][+-]?\d+)?$`),
	}
	plain = map[string]*strings.Replacer{
		".": strings.NewReplacer(",", "", " ", "", "'", "", "’", "", "\u00a0", "", "\u202f", "", "\ufffd", ""),
		",": strings.NewReplacer(",", ".", ".", "", " ", "", "'", "", "’", "", "\u00a0", "", "\u202f", "", "\ufffd", ""),
	}
	ambiguous = regexp.MustCompile(`^\+?[1-9]\d{0,2}[.,]\d{3}$`)
)

// decimalMark returns the mark that most figures can only be read with, or nothing if no figure tells.
func decimalMark(records []*record) string {
	points, commas := 0, 0
	for _, r := range Filter(records, func(r *record) bool { return r.err == nil }) {
		for _, name := range r.layout.figures {
			switch point, comma := numberWith["."].MatchString(r.text(name)), numberWith[","].MatchString(r.text(name)); {
			case point && !comma:
				points++
			case comma && !point:
				commas++
			}
		}
	}
	switch {
	case commas > points:
		return ","
	case points > 0:
		return "."
	}
	return ""
}
