package interconnect

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A Peak is the bandwidth that a run is held against: some of a named link, or a plain figure, which has no Class.
type Peak struct {
	Link
	// Count is how many of the link a node has, or a GPU if it is within a node. It is 0 if that was not said.
	Count int
}

// Peaks holds what a user has said of a machine. One that was not given has no GBs.
type Peaks struct {
	// Within is the link between the GPUs of a node, and Across that between nodes.
	Within, Across Peak
	// Figure is a bus bandwidth for the runs that use neither.
	Figure Peak
}

// ParseList reads peaks that are separated by commas.
func ParseList(text string) (Peaks, error) {
	var peaks Peaks
	for word := range strings.SplitSeq(text, ",") {
		p, err := parse(word)
		if err != nil {
			return Peaks{}, err
		}
		to := &peaks.Within
		switch p.Class {
		case "":
			to = &peaks.Figure
		case Network:
			to = &peaks.Across
		}
		if to.GBs > 0 {
			return Peaks{}, errors.New("give at most one link within a node, one across nodes and one figure, with a point for decimals")
		}
		*to = p
	}
	return peaks, nil
}

var (
	figure = regexp.MustCompile(`^(\d+\.?\d*|\.\d+) ?(?:([MGTmgt])(i?)([Bb])(?:/s|ps)?|([MGT])bit/s)?$`)
	// spellings are other ways to write a part of a name.
	spellings = strings.NewReplacer("-", "", "_", "", " ", "", ".0", "", "infiniband", "ib", "ethernet", "eth", "gen", "", "x16", "", "0x", "0")
	gigabitE  = regexp.MustCompile(`^(?:eth)?(\d+)g(?:be)?$`)
)

// parse reads a figure in one direction, like 450GB/s or 400Gb/s, or a link with an optional count, like ib-ndr:8.
func parse(text string) (Peak, error) {
	text = strings.TrimSpace(text)
	if m := figure.FindStringSubmatch(text); m != nil {
		return parseFigure(m)
	}
	name, count, counted := strings.Cut(text, ":")
	link, err := find(name)
	p := Peak{Link: link}
	if err == nil && counted {
		if p.Count, err = strconv.Atoi(count); err != nil || p.Count < 1 || p.Count > 1024 {
			err = fmt.Errorf("the count of links must be from 1 to 1024, as in %s:4", link.Name)
		}
	}
	return p, err
}

func parseFigure(m []string) (Peak, error) {
	value, _ := strconv.ParseFloat(m[1], 64) // too many digits give infinity, which is refused below
	prefix := m[2] + m[5]
	if m[4] == "b" && prefix != strings.ToUpper(prefix) {
		return Peak{}, fmt.Errorf("%q may be bytes or bits: write %sGB/s or %[2]sGb/s", m[0], m[1])
	}
	if prefix != "" {
		base := map[string]float64{"": 1000, "i": 1024}[m[3]]
		for range 2 + strings.Index("MGT", strings.ToUpper(prefix)) {
			value *= base
		}
		value /= 1e9
	}
	if m[4] == "b" || m[5] != "" {
		value /= 8
	}
	if value < 1e-3 || value > 1e6 {
		return Peak{}, fmt.Errorf("%q is not the bandwidth of any link: it must be from 1MB/s to 1000TB/s", m[0])
	}
	return Peak{Link: Link{GBs: value}}, nil
}

func find(name string) (Link, error) {
	want := gigabitE.ReplaceAllString(spellings.Replace(strings.ToLower(name)), "eth$1")
	var near []string
	for _, link := range named {
		have := spellings.Replace(link.Name)
		if have == want || have == "ib"+want {
			return link, nil
		}
		if want != "" && strings.HasPrefix(have, strings.TrimRight(want, "0123456789")) {
			near = append(near, link.Name)
		}
	}
	if len(near) > 0 && len(near) < len(named) {
		return Link{}, fmt.Errorf("%q names no single link; choose from %s", name, strings.Join(near, ", "))
	}
	return Link{}, fmt.Errorf("%q is neither a bandwidth, like 450GB/s or 400Gb/s, nor a link that mpibench diagnose --links lists", name)
}
