package logs

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// The functions of this file see every line of a log that can have millions, so they use no regular expression.

func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

func skip[T string | []byte](text T, from int, in func(byte) bool) int {
	for from < len(text) && in(text[from]) {
		from++
	}
	return from
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' }

// cutTag cuts around the first tag like "[1,0]<stdout>:". The tag is nil if there is none.
func cutTag(text []byte) (before, tag, after []byte) {
	mark := bytes.Index(text, []byte("<std"))
	if mark < 1 || text[mark-1] != ']' {
		return text, nil, nil
	}
	start, length := bytes.LastIndexByte(text[:mark], '['), bytes.Index(text[mark:min(mark+len("<stddiag>:"), len(text))], []byte(">:"))
	if start < 0 || length < 0 {
		return text, nil, nil
	}
	end := mark + length + len(">:")
	return cutDate(text[:start]), text[start:end], text[end:]
}

// cutDate removes from the end what mpirun --timestamp-output puts before a tag, like "Thu May  3 05:20:00 2018", in brackets or not.
func cutDate(text []byte) []byte {
	const length = len("Thu May  3 05:20:00 2018")
	bare := bytes.TrimSuffix(text, []byte("]"))
	if at := len(bare) - length; at >= 0 && isLetter(bare[at]) && bare[at+3] == ' ' && bare[at+13] == ':' && bare[at+16] == ':' {
		return bytes.TrimSuffix(bare[:at], []byte("["))
	}
	return text
}

// cutLabel cuts off the rank that srun -l writes as "12: " and Hydra's -l as "[12] ".
func cutLabel(text []byte) (label, rest []byte) {
	start, closer := skip(text, 0, isSpace), byte(':')
	digits := start
	if start < len(text) && text[start] == '[' {
		digits, closer = start+1, ']'
	}
	end := skip(text, digits, isDigit)
	if end == digits || end == len(text) || text[end] != closer || end+1 < len(text) && !isSpace(text[end+1]) {
		return nil, text
	}
	end = min(end+2, len(text))
	return text[start:end], text[end:]
}

var headings = []string{"# nThread ", "# nccl-tests ", "# Collective test ", "# Using devices", "#       size ", "# OSU ", "# Size ", "# Benchmarking ", "#--------"}

// unixTime matches seconds since 1970 with a fraction, which no row begins with.
var unixTime = regexp.MustCompile(`^\d{10}\.\d+[ \t]+$`)

// beforeHeading returns what stands before a line that a tool begins with "#", or nil if the line is no such one.
func beforeHeading(text []byte) []byte {
	i := bytes.IndexByte(text, '#')
	if i < 0 || !slices.ContainsFunc(headings, func(h string) bool { return len(text)-i >= len(h) && string(text[i:i+len(h)]) == h }) {
		return nil
	}
	if len(bytes.Trim(text[:i], "0123456789. \t")) == 0 && !unixTime.Match(text[:i]) {
		return text[:0] // such a prefix would match the start of a row
	}
	return text[:i]
}

// cutShape removes a prefix that differs from shape only in its numbers and spaces.
func cutShape(text, shape []byte) []byte {
	at := 0
	for i := skip(shape, 0, isSpace); i < len(shape); i = skip(shape, i, isSpace) {
		switch at = skip(text, at, isSpace); {
		case at == len(text):
			return text
		case isDigit(shape[i]) && isDigit(text[at]):
			i, at = skip(shape, i, isDigit), skip(text, at, isDigit)
		case shape[i] == text[at]:
			i, at = i+1, at+1
		default:
			return text
		}
	}
	return text[at:]
}

var (
	levels = []string{" INFO", " WARN", " TRACE", " CALL"}
	// gluedCell matches the last cell of a part of a row, before the name of a host that is not known.
	gluedCell = regexp.MustCompile(`^(-1|N/A|0e\+00|\d(\.\d+)?e[+-]\d\d|0(\.\d*)?|[1-9]\d*(\.\d*)?|sum|prod|max|min|avg|none|float|double|half|Pass|Fail)`)
)

// cutMessage parts a message of NCCL_DEBUG, like "host:1:2 [0] NCCL INFO ...", from a piece of a row that stands before it.
// NCCL writes to the stream on which the benchmark has begun a row, and puts nothing between the two.
func (l *Log) cutMessage(text []byte) (before, message []byte, isDebug bool) {
	mark := bytes.Index(text, []byte("CCL ")) - 1
	if mark < 0 {
		return nil, text, false
	}
	rest := text[mark+len("NCCL"):]
	if bytes.HasPrefix(rest, []byte(" version")) && len(rest) < 200 {
		l.noteLibrary(string(text[mark:]))
		if lead := bytes.TrimSpace(text[:mark]); len(lead) > 0 && isDigit(lead[0]) {
			return text[:mark], text[mark:], true
		}
		return nil, text, true
	}
	if !slices.ContainsFunc(levels, func(level string) bool { return len(rest) >= len(level) && string(rest[:len(level)]) == level }) {
		return nil, text, false
	}
	ids := processIDs(text[:mark])
	start := bytes.LastIndexAny(text[:max(ids, 0)], " \t") + 1
	lead := bytes.TrimSpace(text[:start])
	if ids >= 0 && len(lead) == 0 && isDigit(text[start]) {
		// Only a host that is known can be told from the digits of a size.
		if at := start + l.hostAt(string(text[start:ids])); l.hosts[string(text[at:ids])] {
			return text[:at], text[at:], true
		}
	}
	if ids < 0 || len(lead) == 0 || !isDigit(lead[0]) && lead[0] != '#' {
		return nil, text, true
	}
	if open := bytes.LastIndexByte(text[:start], '['); open >= 0 && lead[len(lead)-1] == ']' {
		return text[:open], text[start:], true // a time stamp
	}
	start += l.hostAt(string(text[start:ids]))
	return text[:start], text[start:], true
}

// processIDs returns where ":pid:tid " begins, or -1.
func processIDs(text []byte) int {
	for from := 0; ; {
		i := bytes.IndexByte(text[from:], ':')
		if i < 0 {
			return -1
		}
		from += i + 1
		pid := skip(text, from, isDigit)
		if pid == from || pid == len(text) || text[pid] != ':' {
			continue
		}
		if tid := skip(text, pid+1, isDigit); tid > pid+1 && (bytes.HasPrefix(text[tid:], []byte(" [")) || tid+1 == len(text)) {
			return from - 1
		}
	}
}

// hostAt returns where the host's name begins in a word that may have a cell glued to its front.
func (l *Log) hostAt(word string) int {
	for i := range min(len(word), len("1.23457e+07")+1) {
		if l.hosts[word[i:]] {
			return i
		}
	}
	return len(gluedCell.FindString(word))
}

// Unglue returns the last cell of a part of a row without the start of a message that touches it.
func Unglue(cell string) string {
	if _, ok := Figure(cell); ok || cell == "N/A" {
		return cell
	}
	// A digit or a sign after it may have belonged to the cell.
	if lead := gluedCell.FindString(cell); lead != "" && (lead == cell || !strings.ContainsAny(cell[len(lead):len(lead)+1], "0123456789.,+-")) {
		return lead
	}
	return cell
}

// rowWithin returns the end of a message from where a row or a comment of nccl-tests begins in it, or nil.
// That happens when the ranks write to one file in blocks. A row is told by two whole numbers and a padded word.
func rowWithin(message []byte) []byte {
	if i := bytes.IndexByte(message, '#'); i >= 0 && bytes.HasPrefix(message[i:], []byte("# ")) {
		return message[i:]
	}
	for from := 0; ; {
		i := bytes.Index(message[from:], []byte("  "))
		if i < 0 {
			return nil
		}
		gap := from + i
		from = skip(message, gap, isSpace)
		if from == len(message) || !isLetter(message[from]) {
			continue
		}
		const digits = "0123456789"
		count := bytes.TrimRight(message[:gap], digits)
		size := bytes.TrimRight(count, " ")
		if start := bytes.TrimRight(size, digits); len(count) < gap && len(count)-len(size) >= 2 && len(start) < len(size) {
			return message[len(start):]
		}
	}
}

func shortHost(host string) string {
	name, _, _ := strings.Cut(host, ".")
	return name
}
