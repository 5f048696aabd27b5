package nccl

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/ingest/logs"
	"github.com/tutti-hpc/tutti/bench/internal/result"
)

// maxJSON bounds a JSON file, which is held in memory.
const maxJSON = 64 << 20

// A scalar is a number, a string or a truth value. The tools quote numbers freely.
type scalar string

// UnmarshalJSON takes null for an empty scalar.
func (s *scalar) UnmarshalJSON(data []byte) error {
	if text := string(data); text != "null" {
		*s = scalar(strings.Trim(text, `" `))
	}
	return nil
}

func (s scalar) figure() figure {
	f, _ := figureOf(string(s))
	return figure{f.value, min(f.slack, 0.005)}
}

// whole returns -1 for what is no count.
func (s scalar) whole() int64 {
	if x, ok := logs.Figure(string(s)); ok && x == math.Trunc(x) && x < 1<<53 {
		return int64(x)
	}
	return -1
}

func (s scalar) count() int { return int(min(max(s.whole(), 0), logs.MaxRanks)) }

// A document is JSON that is read piece by piece, so that what stands before a break is kept.
type document struct {
	*json.Decoder
	log     *logs.Log
	content []byte
	// line is the line of the offset counted.
	line, counted int
}

// at returns the line on which the next value begins.
func (d *document) at() int {
	next := len(d.content) - len(bytes.TrimLeft(d.content[d.InputOffset():], " \t\r\n,:"))
	if next > d.counted {
		d.line, d.counted = d.line+bytes.Count(d.content[d.counted:next], []byte("\n")), next
	}
	return d.line
}

// within calls each for every member of the list or object that comes next.
func (d *document) within(opening json.Delim, each func() error) error {
	if token, err := d.Token(); err != nil {
		return err
	} else if token != opening {
		return fmt.Errorf("%q is missing", opening)
	}
	for d.More() {
		if err := each(); err != nil {
			return err
		}
		if !d.log.Count(1) {
			return logs.ErrTooManyRows
		}
	}
	_, err := d.Token()
	return err
}

// readDocument calls each for every value in the input. Damage after the first table has begun is reported there.
func readDocument(log *logs.Log, in io.Reader, each func(*document) error) error {
	content, err := io.ReadAll(io.LimitReader(in, maxJSON+1))
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	} else if len(content) > maxJSON {
		return fmt.Errorf("a JSON file may have up to %d MiB", maxJSON>>20)
	}
	d := &document{Decoder: json.NewDecoder(bytes.NewReader(content)), log: log, content: content, line: 1}
	for err = nil; err == nil && d.More(); {
		err = each(d)
	}
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be this %s", cmp.Or(e.Field, "the value"), e.Value)
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file ends within it")
	}
	t := log.Current()
	if t == nil || errors.Is(err, logs.ErrTooManyRows) {
		return fmt.Errorf("line %d: %w", d.at(), err)
	}
	t.CutOff, t.LastLine = true, d.at()
	t.Refuse(logs.Line{Number: d.at()}, "the JSON cannot be read from here on: "+err.Error())
	return nil
}

// ReadJSON reads what nccl-tests -J writes. Of the environment in it, only the variables that tune NCCL or MPI are kept.
func ReadJSON(log *logs.Log, in io.Reader) error {
	var runs []*run
	err := readDocument(log, in, func(d *document) error {
		r := newRun(log, d.at())
		r.starts, r.Command, runs = 1, "", append(runs, r)
		return d.within('{', func() error {
			key, err := d.Token()
			if err != nil {
				return err
			}
			r.LastLine = d.at()
			return r.readMember(d, fmt.Sprint(key))
		})
	})
	for _, r := range runs {
		r.finish(log)
	}
	return err
}

func (r *run) readMember(d *document, key string) (err error) {
	var (
		words   []string
		value   scalar
		verdict struct{ Count, Bandwidth, Okay scalar }
	)
	switch key {
	case "args":
		if err = d.Decode(&words); len(words) > 0 {
			env := r.Env
			r.SetCommand(strings.Join(words, " "))
			r.name, r.Env = programName(words[0]), env
		}
	case "env":
		err = d.Decode(&words)
		r.Env = logs.Tuning(words)
	case "nccl_version":
		err = d.Decode(&value)
		r.Library = library("NCCL", value.count())
	case "config":
		err = r.readConfig(d)
	case "results":
		err = d.within('[', func() error { return r.readResult(d) })
	case "out_of_bounds":
		if err = d.Decode(&verdict); err == nil {
			count := max(verdict.Count.whole(), 0)
			r.Footer = &logs.Footer{Line: r.LastLine, OutOfBounds: count, Failed: count > 0 || verdict.Okay == "false", MeanBusBW: math.NaN()}
		}
	case "average_bus_bandwidth", "average_bus_bandwidith":
		if err = d.Decode(&verdict); r.Footer != nil {
			r.Footer.MeanBusBW, r.Footer.TooSlow = verdict.Bandwidth.figure().value, verdict.Okay == "false"
		}
	case "errors":
		err = d.Decode(&words)
		for _, text := range words {
			if strings.TrimSpace(text) != "" {
				r.AddError(logs.Line{Number: r.LastLine, Text: text})
			}
		}
	default:
		err = d.Decode(new(json.RawMessage))
	}
	return err
}

func (r *run) readConfig(d *document) error {
	var config struct {
		NThreads, NGPUs, Iterations scalar
		MaxBytes                    scalar `json:"maximum_bytes"`
		Devices                     []struct {
			Rank, Group, PID scalar
			Hostname         string
			Model            string `json:"device_info"`
		}
	}
	err := d.Decode(&config)
	r.MaxBytes = max(config.MaxBytes.whole(), 0)
	// Of each process only the first GPU is listed.
	r.perProcess, r.Calls, r.grouped = min(max(config.NThreads.count(), 1)*max(config.NGPUs.count(), 1), logs.MaxRanks), config.Iterations.count(), true
	for _, m := range config.Devices {
		d.log.AddMember(r.Table, logs.Member{
			Rank: m.Rank.count(), Group: m.Group.count(), PID: m.PID.count(), Host: m.Hostname, Model: m.Model,
		})
	}
	return err
}

type jsonHalf struct {
	Time    scalar
	CPUTime scalar `json:"cpu_time"`
	AlgBW   scalar `json:"alg_bw"`
	BusBW   scalar `json:"bus_bw"`
	Wrong   scalar `json:"nwrong"`
}

type jsonSpread struct {
	Min scalar `json:"min_us"`
	Max scalar `json:"max_us"`
}

func (r *run) readResult(d *document) error {
	var row struct {
		Size, Count, Type, Redop, Root scalar
		Calls                          scalar     `json:"actual_iterations"`
		Out                            *jsonHalf  `json:"out_of_place"`
		In                             *jsonHalf  `json:"in_place"`
		OutSpread                      jsonSpread `json:"out_of_place_per_iter"`
		InSpread                       jsonSpread `json:"in_place_per_iter"`
	}
	at := logs.Line{Number: d.at()}
	if err := d.Decode(&row); err != nil {
		return err
	}
	c := call{size: row.Size.whole(), count: max(row.Count.whole(), 0), typ: string(row.Type), op: strings.ToLower(string(row.Redop)), root: result.NoRoot}
	if root, err := strconv.ParseUint(string(row.Root), 10, 24); err == nil {
		c.root = int(root)
	}
	if c.size < 0 || row.Out == nil && row.In == nil {
		r.Refuse(at, "the result lacks its size or its times")
		return nil
	}
	add := func(h *jsonHalf, spread jsonSpread, inPlace bool) {
		if h != nil {
			r.lines = append(r.lines, line{
				call: c, number: at.Number, calls: row.Calls.count(), inPlace: inPlace, cpuTime: h.CPUTime != "",
				time: h.Time.figure(), algBW: h.AlgBW.figure(), busBW: h.BusBW.figure(), check: h.Wrong.figure().value,
				min: spread.Min.figure().value, max: spread.Max.figure().value,
			})
		}
	}
	add(row.Out, row.OutSpread, false)
	add(row.In, row.InSpread, true)
	return nil
}
