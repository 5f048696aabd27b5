package nccl

import (
	"slices"
	"strings"
)

// A layout is what a heading says of the cells of a row. After size, count and type come perhaps an
// operator and a root, then a half for each placement, then whatever a flag has added.
type layout struct {
	op, root bool
	halves   [][]string
	tail     []string
	// milliseconds is the unit of time up to 2018. delta says that the check is the largest error, as it was up to 2022.
	milliseconds, delta bool
	// inPlace is the placement of a single half.
	inPlace bool
}

var halfColumns = []string{"algbw", "busbw", "#wrong", "error", "res", "delta", "i_min", "i_max", "i_p99", "i_cv%"}

func isTime(name string) bool { return name == "time" || name == "cputime" }

// layoutOf returns nil unless the names are a heading.
func layoutOf(names []string) *layout {
	first := slices.IndexFunc(names, isTime)
	if first < 3 || len(names) < first+3 || len(names) > 64 || names[2] != "type" || names[first+1] != "algbw" || names[first+2] != "busbw" {
		return nil
	}
	lead, rest := names[3:first], names[first:]
	l := &layout{
		op: slices.Contains(lead, "redop") || slices.Contains(lead, "op"), root: slices.Contains(lead, "root"),
		milliseconds: names[0] == "bytes", delta: !slices.Contains(rest, "#wrong"),
	}
	if second := slices.IndexFunc(rest[1:], isTime) + 1; second > 0 {
		l.halves, rest = append(l.halves, rest[:second]), rest[second:]
	}
	end := 1
	for end < len(rest) && (slices.Contains(halfColumns, rest[end]) || len(l.halves) > 0 && slices.Contains(l.halves[0], rest[end])) {
		end++
	}
	l.halves, l.tail = append(l.halves, rest[:end]), rest[end:]
	// The broadcast of that time had one buffer.
	l.inPlace = len(l.halves) == 1 && l.milliseconds && l.root && !l.op
	return l
}

// layoutFrom returns the layout of a whole row that has no heading above it, or nil.
func layoutFrom(cells []string) *layout {
	if len(cells) < 11 {
		return nil
	}
	l, rest := new(layout), cells[3:]
	if l.op = isOperator(rest[0]); l.op {
		rest = rest[1:]
	}
	if n := len(rest); strings.Count(rest[n-1], ":") == 2 {
		rest = rest[:n-2] // a time stamp
	}
	if l.root = len(rest) == 9; l.root {
		rest = rest[1:]
	}
	if len(rest) != 8 {
		return nil
	}
	_, decimals, _ := strings.Cut(rest[0], ".")
	l.milliseconds = len(decimals) == 3 && !strings.Contains(decimals, "e")
	l.delta = len(cells) < 13 && cells[3] != "-1" || len(rest[3]) == len("0e+00") && rest[3][1] == 'e'
	half := []string{"time", "algbw", "busbw", "#wrong"}
	l.halves = [][]string{half, half}
	return l
}

func isOperator(cell string) bool {
	return slices.Contains([]string{"sum", "prod", "max", "min", "avg", "mulsum", "premulsum", "none"}, cell)
}
