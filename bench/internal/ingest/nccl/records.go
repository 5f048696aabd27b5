package nccl

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/ingest/logs"
	"github.com/tutti-hpc/tutti/bench/internal/result"
)

// A Record is one row of rccl-tests' CSV or JSON. A count that is not known is 0, and a figure NaN.
type Record struct {
	Line int
	Job
	Size               int64
	Type, Op           string
	InPlace            bool
	Time, AlgBW, BusBW float64
	Wrong              float64
}

// A Job is what the records of one table have in common. GPUs is the number in each process.
type Job struct {
	Collective             string
	Nodes, Processes, GPUs int
}

// AddRecords adds a table to the log for each stretch of records of one job.
func AddRecords(log *logs.Log, records []Record) {
	var r *run
	for i, record := range records {
		if i == 0 || record.Job != records[i-1].Job {
			r = newRun(log, record.Line)
			r.Tool, r.name, r.Nodes = logs.RCCLTests, logs.Name(record.Collective), record.Nodes
			r.Ranks = min(max(record.Processes, min(record.GPUs, 1))*max(record.GPUs, 1), logs.MaxRanks)
			r.JobRanks = r.Ranks
		}
		const slack = 0.005 // a spreadsheet may have cut the six decimals to two
		r.LastLine = record.Line
		r.lines = append(r.lines, line{
			call:   call{size: record.Size, count: -1, typ: record.Type, op: strings.ToLower(record.Op), root: result.NoRoot},
			number: record.Line, inPlace: record.InPlace, min: math.NaN(), max: math.NaN(), check: record.Wrong,
			time: figure{record.Time, slack}, algBW: figure{record.AlgBW, slack}, busBW: figure{record.BusBW, slack},
		})
		if i == len(records)-1 || record.Job != records[i+1].Job {
			r.finish(log)
		}
	}
}

// ReadRecords reads what rccl-tests -Z json writes: an object on each line, or a list of them.
func ReadRecords(log *logs.Log, in io.Reader) error {
	var records []Record
	// Until the records are sorted into tables, this one takes what cannot be read.
	damage := log.Begin(logs.RCCLTests, 1)
	readOne := func(d *document) error {
		var row struct{ Name, Nodes, Ranks, GPUsPerRank, GPUs, Size, Type, Redop, InPlace, Time, AlgBW, BusBW, Wrong scalar }
		at := d.at()
		if err := d.Decode(&row); err != nil {
			return err
		}
		placement, known := map[scalar]bool{"0": false, "false": false, "1": true, "true": true}[row.InPlace]
		if row.Name == "" || row.Size.whole() < 0 || !known {
			damage.Refuse(logs.Line{Number: at}, "the record lacks its name, size or placement")
			return nil
		}
		records = append(records, Record{
			Line: at, Job: Job{string(row.Name), row.Nodes.count(), row.Ranks.count(), cmp.Or(row.GPUsPerRank, row.GPUs).count()},
			Size: row.Size.whole(), Type: string(row.Type), Op: string(row.Redop), InPlace: placement,
			Time: row.Time.figure().value, AlgBW: row.AlgBW.figure().value, BusBW: row.BusBW.figure().value, Wrong: row.Wrong.figure().value,
		})
		return nil
	}
	err := readDocument(log, in, func(d *document) error {
		if bytes.HasPrefix(bytes.TrimSpace(d.content[d.InputOffset():]), []byte("[")) {
			return d.within('[', func() error { return readOne(d) })
		}
		if !log.Count(1) {
			return logs.ErrTooManyRows
		}
		return readOne(d)
	})
	if err == nil && len(records)+damage.UnreadCount == 0 {
		err = errors.New("the file has no record")
	}
	if AddRecords(log, records); len(records) > 0 {
		log.Current().Absorb(damage)
		damage.Discard()
		log.DropDiscarded()
	}
	return err
}
