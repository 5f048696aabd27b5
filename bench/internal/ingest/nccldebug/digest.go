// Package nccldebug keeps, in bounded memory, what the lines of NCCL_DEBUG=INFO say of how NCCL or RCCL ran.
package nccldebug

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A Kind is what a line tells.
type Kind byte

// The kinds, with what a fact's Value is.
const (
	Network  Kind = iota + 1 // the network that was chosen: IB, Socket, or a plug-in's name
	Provider                 // the libfabric provider
	Adapters                 // the number of InfiniBand or RoCE ports
	NoRDMA                   // why a fast network could not be used
	NoDirect                 // none: GPUDirect RDMA is off for some adapter
	Route                    // one of the routes below
	Channels                 // the number of channels for collectives
	Choice                   // the algorithm and protocol, like "Ring/Simple", for Call and Bytes
	Setting                  // NAME=value
	Warning                  // none
)

// The routes of a channel between two ranks.
const (
	P2P       = "P2P"
	SHM       = "SHM"
	Socket    = "Socket"
	Net       = "NET"
	NetDirect = "GDRDMA"
)

// A Fact is what one or more lines say. Line and Text are those of the first.
type Fact struct {
	Kind Kind
	// Host is empty for the kinds that are the same on every host.
	Host, Value string
	// Call and Bytes belong to a Choice. Where Call is not empty, Bytes is one rank's count; old versions give the total.
	Call  string
	Bytes int64
	Line  int
	Text  string
}

// Facts are in the order of their lines.
type Facts []Fact

// Of returns the facts of a kind that have one of the values, or any value if none is given.
func (fs Facts) Of(kind Kind, values ...string) Facts {
	var out Facts
	for _, f := range fs {
		if f.Kind == kind && (len(values) == 0 || slices.Contains(values, f.Value)) {
			out = append(out, f)
		}
	}
	return out
}

// Setting returns the value of a variable, from the last line that sets it.
func (fs Facts) Setting(name string) (string, bool) {
	for _, f := range slices.Backward(fs.Of(Setting)) {
		if value, ok := strings.CutPrefix(f.Value, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// Settings returns each NAME=value once, sorted.
func (fs Facts) Settings() []string {
	var settings []string
	for _, f := range fs.Of(Setting) {
		settings = append(settings, f.Value)
	}
	slices.Sort(settings)
	return slices.Compact(settings)
}

const (
	// maxFacts bounds the facts of all files together, and maxText the text of each.
	maxFacts, maxText = 200_000, 160
	// maxFileFacts keeps one file from using up the room of the others.
	maxFileFacts = maxFacts / 4
)

// A Digest takes the lines of any number of files. Its zero value is ready.
type Digest struct {
	files map[string]Facts
	total int
	// Full lists the files of which some facts found no room.
	Full []string

	// seen holds what has been said since the last line that was not NCCL's.
	// Another run begins with such a line, and so gets facts of its own.
	seen map[string]struct{}
	path string
	line int
	key  []byte
}

// Add takes the next line. It keeps no reference to text.
func (d *Digest) Add(path string, line int, text []byte) {
	if d.files == nil {
		d.files, d.seen = map[string]Facts{}, map[string]struct{}{}
	}
	if (line > d.line+1 || path != d.path) && len(d.seen) > 0 {
		d.seen = map[string]struct{}{}
	}
	d.path, d.line = path, line
	s, ok := recognise(text)
	if !ok {
		return
	}
	d.key = append(append(append(append(d.key[:0], byte(s.kind)), s.host...), 0), s.value...)
	if _, known := d.seen[string(d.key)]; known {
		return
	}
	if d.total >= maxFacts || len(d.files[path]) >= maxFileFacts {
		if !slices.Contains(d.Full, path) {
			d.Full = append(d.Full, path)
		}
		return
	}
	d.seen[string(d.key)] = struct{}{}
	if f, ok := s.fact(line); ok {
		d.files[path] = append(d.files[path], f)
		d.total++
	}
}

// Between returns the facts of a file from line first up to, but not with, line end.
func (d *Digest) Between(path string, first, end int) Facts {
	facts := d.files[path]
	at := func(line int) int {
		i, _ := slices.BinarySearchFunc(facts, line, func(f Fact, line int) int { return cmp.Compare(f.Line, line) })
		return i
	}
	return facts[at(first):max(at(first), at(end))]
}

// Paths returns the files that have facts, sorted.
func (d *Digest) Paths() []string { return slices.Sorted(maps.Keys(d.files)) }
