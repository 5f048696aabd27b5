package nccldebug

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
)

// A sighting is a line that has been told apart cheaply. Most repeat an earlier one, and go no further.
type sighting struct {
	kind                 Kind
	host, value, message []byte
}

func has(text []byte, part string) bool { return bytes.Contains(text, []byte(part)) }

func after(text []byte, part string) ([]byte, bool) {
	_, rest, ok := bytes.Cut(text, []byte(part))
	return rest, ok
}

func begins(text []byte, prefix string) bool { return bytes.HasPrefix(text, []byte(prefix)) }

func recognise(text []byte) (sighting, bool) {
	message, info := after(text, "NCCL INFO ")
	if !info {
		var warning bool
		if message, warning = after(text, "NCCL WARN "); !warning {
			return sighting{}, false
		}
	}
	// A line that another has cut short runs on into it.
	const longest = 1024
	message = bytes.TrimSpace(message[:min(len(message), longest)])
	s := sighting{message: message}
	if s.kind, s.value = classify(message, info); s.kind == 0 {
		return s, false
	}
	if s.kind == Route || s.kind == Network || s.kind == Provider || s.kind == Adapters {
		s.host = hostOf(text[:min(len(text), longest)])
	}
	return s, true
}

// hostOf finds the host in "host:pid:thread [device] NCCL INFO", which a time stamp may precede.
func hostOf(text []byte) []byte {
	head, _, _ := bytes.Cut(text, []byte(" NCCL "))
	if i := bytes.LastIndex(head, []byte(" [")); i >= 0 {
		head = head[:i]
	}
	host, _, ok := bytes.Cut(head[bytes.LastIndexByte(head, ' ')+1:], []byte(":"))
	if !ok {
		return nil
	}
	return host
}

func classify(m []byte, info bool) (Kind, []byte) {
	switch {
	case !info && (begins(m, "NET/OFI") || has(m, "libibverbs")):
		return NoRDMA, m
	case !info:
		return Warning, m[:min(len(m), 24)] // the rest often holds addresses
	case begins(m, "Channel ") || begins(m, "Ring "):
		if via, ok := after(m, " via "); ok {
			return route(via)
		}
		// The list of a ring's ranks begins "Channel 00/08 :", where 08 is the count.
		if count, ok := after(m, "Channel 00/"); ok && !has(m, "->") && !has(m, "[") {
			count, _, _ = bytes.Cut(count, []byte(" "))
			return Channels, count
		}
	case len(m) > 0 && m[0] >= '0' && m[0] <= '9' && has(m, " coll channels"):
		count, _, _ := bytes.Cut(m, []byte(" "))
		return Channels, count
	case begins(m, "Using network "):
		return Network, m[len("Using network "):]
	case begins(m, "NET/") || begins(m, "GPU Direct") || begins(m, "Failed to open libibverbs"):
		return network(m)
	case (begins(m, "NCCL_") || begins(m, "RCCL_")) && has(m, " set by environment"):
		return Setting, m
	case has(m[:min(len(m), 64)], " Bytes -> Algo "):
		m, _, _ = bytes.Cut(m, []byte(" time "))
		return Choice, m
	}
	return 0, nil
}

var routes = struct{ p2p, shm, socket, net, direct []byte }{[]byte(P2P), []byte(SHM), []byte(Socket), []byte(Net), []byte(NetDirect)}

func route(via []byte) (Kind, []byte) {
	switch {
	case begins(via, "P2P"):
		return Route, routes.p2p
	case begins(via, "SHM") || begins(via, "direct shared memory"):
		return Route, routes.shm
	case begins(via, "NET/Socket"):
		return Route, routes.socket
	case begins(via, "NET/") && has(via, "/GDRDMA"):
		return Route, routes.direct
	case begins(via, "NET/"):
		return Route, routes.net
	}
	return 0, nil
}

func network(m []byte) (Kind, []byte) {
	switch {
	case has(m, "GPU Direct RDMA Disabled"):
		return NoDirect, nil
	case begins(m, "NET/IB : No device found") || has(m, "libibverbs"):
		return NoRDMA, m
	case begins(m, "NET/IB : Using [0]"):
		ports, _, _ := bytes.Cut(m[len("NET/IB : Using "):], []byte(";"))
		return Adapters, ports
	case begins(m, "NET/OFI Selected "):
		name, _ := after(m, "rovider is ")
		if end := bytes.IndexAny(name, " ,;"); end >= 0 {
			name = name[:end]
		}
		return Provider, name
	}
	return 0, nil
}

var (
	setting = regexp.MustCompile(`^(\w+) set by environment to (.*?)\.?$`)
	choice  = regexp.MustCompile(`^(?:(\w+): )?(\d+) Bytes -> Algo (\w+) proto (\w+)`)
	// Old versions print numbers, and new ones capitals.
	algorithms = []string{"Tree", "Ring", "CollNetDirect", "CollNetChain", "NVLS", "NVLSTree", "PAT"}
	protocols  = []string{"LL", "LL128", "Simple"}
)

func (s sighting) fact(line int) (Fact, bool) {
	f := Fact{Kind: s.kind, Host: short(s.host), Value: short(s.value), Line: line, Text: short(s.message)}
	switch s.kind {
	case Setting:
		m := setting.FindSubmatch(s.value)
		if m == nil {
			return f, false
		}
		f.Value = short(m[1]) + "=" + short(m[2])
	case Choice:
		m := choice.FindStringSubmatch(f.Value)
		if m == nil {
			return f, false
		}
		size, err := strconv.ParseInt(m[2], 10, 64)
		f.Call, f.Bytes, f.Value = m[1], size, spell(m[3], algorithms)+"/"+spell(m[4], protocols)
		return f, err == nil
	case Channels:
		n, err := strconv.Atoi(f.Value)
		f.Value = strconv.Itoa(n)
		return f, err == nil && n > 0
	case Adapters:
		f.Value = strconv.Itoa(bytes.Count(s.value, []byte(":")))
	}
	return f, true
}

func spell(word string, names []string) string {
	for i, name := range names {
		if word == strconv.Itoa(i) || strings.EqualFold(strings.ReplaceAll(word, "_", ""), name) {
			return name
		}
	}
	return word
}

func short(text []byte) string {
	if len(text) > maxText {
		return strings.ToValidUTF8(string(text[:maxText]), "") + "…"
	}
	return string(text)
}
