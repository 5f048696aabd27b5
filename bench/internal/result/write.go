package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

// A Format is the stored form of one kind of run.
type Format struct {
	// Name is in each header, and tells the kinds apart. That of collectives is empty.
	Name string
	// Version rises only when a reader of the old format would misread the new one; adding a field does not raise it.
	Version int
	// EscapeHTML says that <, > and & are written as escapes.
	EscapeHTML bool
}

// A tag begins each record.
type tag struct {
	Record  string `json:"record"`
	Format  string `json:"format,omitempty"`
	Version int    `json:"version,omitempty"`
}

// The kinds of record, one to a line.
const (
	headerKind = "header"
	caseKind   = "case"
	endKind    = "end"
)

// Store appends the event's records to w in one write, so a killed run leaves every comparison that it had finished.
func (e EventOf[H, C]) Store(w io.Writer) error {
	var (
		kind  H
		lines bytes.Buffer
		errs  []error
	)
	format := kind.Stored()
	if e.Header != nil {
		errs = append(errs, encode(&lines, format, tag{headerKind, format.Name, format.Version}, e.Header))
	}
	for _, c := range e.Point {
		errs = append(errs, encode(&lines, format, tag{Record: caseKind}, c))
	}
	if e.End != nil {
		errs = append(errs, encode(&lines, format, tag{Record: endKind}, e.End))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	_, err := w.Write(lines.Bytes())
	return err
}

// encode adds a line with one object: the tag's fields, and then the record's.
func encode[R any](lines *bytes.Buffer, format Format, t tag, record R) error {
	start, _ := json.Marshal(t) // A tag always encodes.
	lines.Write(start[:len(start)-1])
	brace := lines.Len()
	encoder := json.NewEncoder(lines)
	encoder.SetEscapeHTML(format.EscapeHTML)
	if err := encoder.Encode(record); err != nil {
		return err
	}
	lines.Bytes()[brace] = ','
	return nil
}

// A WriterOf is the sink that stores runs as JSON Lines.
type WriterOf[H Heading, C Measurement[C]] struct{ To io.Writer }

// Begin stores a header.
func (w WriterOf[H, C]) Begin(h H) error { return EventOf[H, C]{Header: &h}.Store(w.To) }

// Point stores the cases of one comparison.
func (w WriterOf[H, C]) Point(cases []C) error { return EventOf[H, C]{Point: cases}.Store(w.To) }

// End stores the record that marks a run as complete.
func (w WriterOf[H, C]) End(e End) error { return EventOf[H, C]{End: &e}.Store(w.To) }
