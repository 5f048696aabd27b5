// Package imb reads the output of the Intel MPI Benchmarks.
package imb

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/ingest/logs"
	"github.com/tutti-hpc/tutti/bench/internal/result"
)

// New returns a parser that adds to log.
func New(log *logs.Log) logs.Parser { return &parser{log: log} }

type parser struct {
	log    *logs.Log
	launch *launch
	tables []*table
}

// A launch is what the tables between a banner and MPI_Finalize have in common.
type launch struct {
	line                 int
	version, command     string
	dtype, reductionType string
	inCommand, finished  bool
	tables               int
	// failed has the line at which a build with checks says that a benchmark failed.
	failed map[string]int
}

type table struct {
	*logs.Table
	launch  *launch
	columns []string
	waiting int
	// indented says that the last row began with the spaces that pad its size.
	indented bool
}

var (
	banner    = regexp.MustCompile(`^Intel ?\(R\) MPI Benchmarks?(?: Suite)? V?([\w. ]*\w)`)
	processes = regexp.MustCompile(`^processes = (\d{1,7})\b`)
	groups    = regexp.MustCompile(`^\( *(\d{1,7}) groups of (\d{1,7}) processes`)
	waiting   = regexp.MustCompile(`^\( *(\d{1,7}) additional process`)
)

// current returns nil unless the table that began last is IMB's, and its launch goes on.
func (p *parser) current() *table {
	if n := len(p.tables); n > 0 && p.tables[n-1].Table == p.log.Current() && p.tables[n-1].launch == p.launch && !p.launch.finished {
		return p.tables[n-1]
	}
	return nil
}

func (p *parser) Take(text logs.Text) bool {
	taken := p.take(text)
	if t := p.current(); !taken && t != nil {
		if at := slices.Index(t.columns, "bytes"); at >= 0 && t.EndsInRow(text.Text, len(t.columns)-at) {
			t.Refuse(text.Line, logs.BehindText)
		}
	}
	return taken
}

func (p *parser) take(text logs.Text) bool {
	t, body := p.current(), text.Body()
	switch {
	case text.StartsWithDigit():
		return t != nil && p.row(t, text)
	case strings.HasPrefix(body, "Intel") && banner.MatchString(body):
		p.endLaunch()
		p.launch = &launch{line: text.Number, version: banner.FindStringSubmatch(body)[1]}
	case strings.HasPrefix(text.Text, "# Benchmarking ") && (len(strings.Fields(body)) == 2 || p.launch != nil && strings.HasSuffix(body, ")")):
		name := strings.TrimPrefix(strings.Fields(body)[1], "Multi-")
		p.begin(text.Number).Collective = logs.Name(name)
	case strings.Contains(text.Text, "#repetitions"):
		if last := t; last == nil || last.columns != nil {
			if t = p.begin(text.Number); last != nil { // another mode of the same benchmark
				t.Collective, t.Ranks, t.Groups, t.waiting = last.Collective, last.Ranks, last.Groups, last.waiting
			}
		}
		t.columns = strings.Fields(strings.ReplaceAll(body, "#", " "))
	case p.launch == nil:
		return false
	case strings.HasPrefix(body, "All processes entering MPI_Finalize"):
		p.launch.finished = true
	case strings.HasSuffix(body, ": FAILED !!"):
		if p.launch.failed == nil {
			p.launch.failed = map[string]int{}
		}
		p.launch.failed[logs.Name(strings.TrimSuffix(body, ": FAILED !!"))] = text.Number
	case !strings.HasPrefix(text.Text, "#"):
		return false
	case t == nil:
		return !p.launch.finished && p.launch.take(body)
	default:
		return t.take(body)
	}
	return true
}

func (p *parser) begin(line int) *table {
	if p.launch == nil || p.launch.finished {
		p.launch = new(launch)
	}
	t := &table{Table: p.log.Begin(logs.IMB, line), launch: p.launch}
	t.Version = p.launch.version
	t.SetCommand(p.launch.command)
	if p.launch.tables++; p.launch.tables > 1 {
		t.Library = p.tables[len(p.tables)-1].Library
	}
	p.tables = append(p.tables, t)
	return t
}

// endLaunch marks the last table of a launch that did not finish. An excerpt, with no banner, has no end to miss.
func (p *parser) endLaunch() {
	l := p.launch
	if l == nil || l.finished || l.line == 0 {
		return
	}
	if l.tables == 0 {
		p.begin(l.line)
	}
	p.tables[len(p.tables)-1].CutOff = true
}

// take reads a line of the preamble.
func (l *launch) take(body string) bool {
	name, value, _ := strings.Cut(body, ":")
	switch name, value = strings.TrimSpace(name), strings.TrimSpace(value); {
	case name == "Calling sequence was":
		l.inCommand = true
	case strings.HasPrefix(name, "Minimum ") || strings.HasPrefix(name, "Message lengths"):
		l.inCommand = false
	case name == "MPI_Datatype":
		l.dtype, _ = logs.Dtype(value)
	case name == "MPI_Datatype for reductions":
		l.reductionType, _ = logs.Dtype(value)
	case l.inCommand && len(l.command) < 4<<10:
		l.command += " " + body
	default:
		return false
	}
	return true
}

// take reads a line between the name of a benchmark and its columns.
func (t *table) take(body string) bool {
	number := func(digits string) int { n, _ := strconv.Atoi(digits); return n }
	if t.columns != nil {
		return false
	} else if m := processes.FindStringSubmatch(body); m != nil {
		t.Ranks = number(m[1])
	} else if m := groups.FindStringSubmatch(body); m != nil {
		t.Groups, t.Ranks = number(m[1]), number(m[2])
	} else if m := waiting.FindStringSubmatch(body); m != nil {
		t.waiting = number(m[1])
	}
	return true
}

func (p *parser) Finish() {
	p.endLaunch()
	for _, t := range p.tables {
		if t.Ranks > 0 {
			p.log.KeepRanks(t.Table)
		} else if t.Ranks = p.log.Ranks; t.Ranks == 0 && len(t.Rows) > 0 {
			t.Note("the table does not say its rank count, so what depends on it is left empty; give it with --ranks")
		}
		t.finish()
	}
	// Other programs write "# Benchmarking X" too.
	for _, t := range p.tables {
		if t.columns == nil && t.launch.line == 0 {
			t.Discard()
		}
	}
	p.log.DropDiscarded()
}

func (t *table) finish() {
	if t.JobRanks = t.Ranks; t.Groups > 1 {
		t.Group, t.JobRanks = logs.Split, t.Groups*t.Ranks+t.waiting
	} else {
		t.Groups = 0
	}
	if len(t.Members) == t.JobRanks && t.Groups == 0 {
		t.Nodes = len(t.Hosts())
	}
	if !logs.IsCollective(t.Collective) || t.Collective == "sendrecv" {
		t.Timing = result.Loop
	}
	isBlock := true
	if t.Collective == "reduce_scatter" || t.Collective == "ireduce_scatter" {
		// The size of Reduce_scatter was the whole vector up to IMB 2018, and that of Ireduce_scatter still is.
		year, _ := strconv.Atoi(t.Version[:min(len(t.Version), 4)])
		isBlock = t.Collective == "reduce_scatter" && (year > 2018 || t.Version == "")
		if t.Version == "" {
			t.Note("the log does not say its version, so the size of Reduce_scatter is taken for one block, as it is since IMB 2019")
		}
	}
	for i := range t.Rows {
		r := &t.Rows[i]
		t.Resize(r, isBlock)
		if r.Comm > 0 {
			r.AlgBW = math.NaN()
			t.Note(logs.IncludesComputation)
		}
		t.Rate(r)
		if logs.Reduces(t.Collective) {
			r.Dtype, r.Op = cmp.Or(t.launch.reductionType, "float32"), "sum"
		} else if slices.Contains(t.columns, "bytes") {
			r.Dtype = cmp.Or(t.launch.dtype, "uint8")
		}
		if logs.Rooted(t.Collective) {
			r.Root = 0
		}
	}
	if line := t.launch.failed[t.Collective]; line > 0 {
		t.Footer = &logs.Footer{Line: line, Failed: true, MeanBusBW: math.NaN()}
	}
	t.CutOff = t.CutOff || len(t.Rows)+len(t.Skipped)+t.UnreadCount == 0 || t.launch.line == 0 && !t.launch.finished && len(t.Errors) > 0
}
