package logs

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	// MaxLine is the most bytes that a line may have.
	MaxLine = 1 << 20
	// MaxRows is the most rows that a file may have. A table, a rank and a skipped size count as a row too.
	MaxRows = 500_000
	// MaxRanks bounds a rank count.
	MaxRanks = 1 << 24
)

// Text is a line as a parser gets it: trimmed, and without the launcher's prefix or a message of NCCL's at its end.
type Text struct {
	Line
	// Stream is the prefix that tells which rank printed the line, if there was one.
	Stream string
	// Torn says that the file ends within the line.
	Torn bool
	// Cut says that a message of NCCL's followed on the same line, and Spliced that the line was put together again.
	Cut, Spliced bool
	// SpaceBefore and SpaceAfter say where space was trimmed.
	SpaceBefore, SpaceAfter bool
}

// Body returns the text without the marks of a comment.
func (t Text) Body() string { return strings.TrimLeft(t.Text, "# \t") }

// A Parser reads the text of one tool.
type Parser interface {
	// Take is given the lines in order, and reports whether one was the tool's.
	Take(Text) bool
	// Finish completes the tables at the end of the file.
	Finish()
}

// Scan passes each line to the parsers, until one takes it. It holds one line at a time.
// If the input breaks off, as a cut gzip file does, the tables so far stand, and Broken says where.
func (l *Log) Scan(r io.Reader, parsers ...Parser) error {
	s := &scanner{log: l, parsers: parsers, held: map[string]piece{}}
	in := bufio.NewReaderSize(r, 64<<10)
	end := byte('\n')
	head, failure := in.Peek(in.Size())
	if !bytes.Contains(head, []byte("\n")) && bytes.Contains(head, []byte("\r")) {
		end = '\r'
	}
	var long []byte
	for number := 1; ; number++ {
		line, err := in.ReadSlice(end)
		for long = long[:0]; errors.Is(err, bufio.ErrBufferFull) && len(long) <= MaxLine; {
			long = append(long, line...)
			line, err = in.ReadSlice(end)
		}
		if len(long) > 0 {
			long = append(long, line...)
			line = long
		}
		if len(line) > MaxLine {
			return fmt.Errorf("line %d: longer than the limit of %d MiB", number, MaxLine>>20)
		}
		s.line(piece{number, line, err != nil})
		if l.rows > MaxRows {
			return fmt.Errorf("line %d: %w", number, ErrTooManyRows)
		}
		if err == nil {
			continue
		}
		if errors.Is(err, io.EOF) && failure != nil {
			err = failure // Peek took the error from the reader
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			l.Broken = number
		} else if !errors.Is(err, io.EOF) {
			return err
		}
		break
	}
	s.release()
	for _, p := range parsers {
		p.Finish()
	}
	return nil
}

// ErrTooManyRows is the error of a file with more than MaxRows.
var ErrTooManyRows = fmt.Errorf("more than the limit of %d rows; split the file", MaxRows)

// A piece is a line or a part of one.
type piece struct {
	number int
	text   []byte
	torn   bool
}

type scanner struct {
	log     *Log
	parsers []Parser
	// held has, for each tag of mpirun, the start of a line that another tag interrupted.
	held map[string]piece
	// shape is what stood before the last heading, such as a time stamp.
	shape []byte
}

// maxHeld bounds the ranks whose unfinished lines are kept.
const maxHeld = 64

var escapes = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|\x00+`)

// noBreakSpace pads the columns of a log that was copied from a web page or a mail.
var noBreakSpace = []byte("\u00a0")

func (s *scanner) line(p piece) {
	p.text = bytes.TrimRight(p.text, "\r\n")
	if len(p.text) == 0 {
		return
	}
	if bytes.IndexByte(p.text, 0x1b) >= 0 || bytes.IndexByte(p.text, 0) >= 0 {
		p.text = escapes.ReplaceAll(p.text, nil)
	}
	if bytes.Contains(p.text, noBreakSpace) {
		p.text = bytes.ReplaceAll(p.text, noBreakSpace, []byte(" "))
	}
	for part := range bytes.SplitSeq(p.text, []byte("\r")) {
		s.untag(piece{p.number, part, p.torn})
	}
}

// untag undoes mpirun --tag-output, which puts a tag before each piece that it reads, also within a line.
func (s *scanner) untag(p piece) {
	before, tag, rest := cutTag(p.text)
	if tag == nil {
		s.unprefix(p, nil)
		return
	}
	s.unprefix(piece{p.number, before, false}, nil)
	for tag != nil {
		text, next, after := cutTag(rest)
		whole := piece{p.number, text, p.torn}
		if start, ok := s.held[string(tag)]; ok {
			delete(s.held, string(tag))
			whole.number, whole.text = start.number, slices.Concat(start.text, text)
		}
		if next != nil && len(s.held) < maxHeld && len(whole.text) < 4<<10 {
			s.held[string(tag)] = piece{whole.number, bytes.Clone(whole.text), true}
		} else {
			s.unprefix(whole, tag)
		}
		tag, rest = next, after
	}
}

func (s *scanner) release() {
	for _, tag := range slices.Sorted(maps.Keys(s.held)) {
		s.unprefix(s.held[tag], []byte(tag))
	}
}

func (s *scanner) unprefix(p piece, stream []byte) {
	label, text := cutLabel(p.text)
	if stream == nil {
		stream = label
	}
	if lead := beforeHeading(text); lead != nil {
		s.shape = append(s.shape[:0], lead...)
	}
	text = cutShape(text, s.shape)
	if bytes.Contains(text, []byte("CCL")) {
		before, message, isDebug := s.log.cutMessage(text)
		if s.log.Debug != nil {
			s.log.Debug(s.log.Path, p.number, message)
		}
		if isDebug {
			s.deliver(piece{p.number, before, false}, stream, true)
			s.deliver(piece{p.number, rowWithin(message), p.torn}, stream, false)
			return
		}
	}
	if bytes.HasPrefix(label, []byte("[")) {
		text = bytes.ReplaceAll(text, label, []byte(" ")) // Hydra labels each piece of a line
	}
	s.deliver(piece{p.number, text, p.torn}, stream, false)
}

func (s *scanner) deliver(p piece, stream []byte, cut bool) {
	trimmed := bytes.TrimSpace(p.text)
	if len(trimmed) == 0 {
		return
	}
	text := Text{
		Line: Line{p.number, string(trimmed)}, Stream: string(stream), Torn: p.torn, Cut: cut,
		SpaceBefore: isSpace(p.text[0]), SpaceAfter: isSpace(p.text[len(p.text)-1]),
	}
	for _, parser := range s.parsers {
		if parser.Take(text) {
			return
		}
	}
	s.log.Observe(text)
}
