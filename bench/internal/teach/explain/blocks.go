package explain

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/measure/workload"
	"github.com/tutti-hpc/tutti/internal/plan/form"
)

// letters names the ranks.
const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

// Letter returns the name of a rank's input.
func Letter(rank int) string { return letters[rank : rank+1] }

// A survey learns from one run of the plans where messages cut the data, and for how long each rank needs what.
type survey struct {
	call workload.Call
	cuts map[int]bool
	// uses has for each rank the runs of elements that it uses, under their first element less its offset.
	uses []map[element][]use
}

type use struct {
	first, end int32 // offsets
	step       int
}

func newSurvey(call workload.Call) *survey {
	s := &survey{call: call, cuts: map[int]bool{0: true}}
	for range call.Ranks {
		s.uses = append(s.uses, map[element][]use{})
	}
	return s
}

// runs calls visit with the first and last element of each run of data that holds something.
func runs(data []element, visit func(first, last element)) {
	start := 0
	for i, e := range data {
		if i+1 < len(data) && data[i+1].follows(e) {
			continue
		}
		if e.ranks != 0 {
			visit(data[start], e)
		}
		start = i + 1
	}
}

func (e element) anywhere() element {
	e.offset, e.last = 0, false
	return e
}

func (s *survey) use(rank, step int, data []element) {
	runs(data, func(first, last element) {
		key := first.anywhere()
		s.uses[rank][key] = append(s.uses[rank][key], use{first.offset, last.offset + 1, step})
	})
}

func (s *survey) cut(parcels []parcel) {
	for _, p := range parcels {
		runs(p.data, func(first, last element) {
			if s.cuts[int(first.offset)] = true; !last.last {
				s.cuts[int(last.offset)+1] = true
			}
		})
	}
}

func (s *survey) pieces() []int { return slices.Sorted(maps.Keys(s.cuts)) }

func (s *survey) needs(rank int, e element, after int) bool {
	return slices.ContainsFunc(s.uses[rank][e.anywhere()], func(u use) bool { return u.step > after && u.first <= e.offset && e.offset < u.end })
}

// A namer turns elements into blocks.
type namer struct {
	*survey
	starts []int
}

func newNamer(s *survey) namer { return namer{s, s.pieces()} }

// heads returns the first element of each block in data.
func (n namer) heads(data []element) []element {
	var heads []element
	for i, e := range data {
		if i == 0 || !e.follows(data[i-1]) || e.ranks != 0 && n.cuts[int(e.offset)] {
			heads = append(heads, e)
		}
	}
	return heads
}

func (n namer) blocks(heads []element) []Block {
	blocks := make([]Block, len(heads))
	for i, e := range heads {
		blocks[i] = n.block(e)
	}
	return blocks
}

func (n namer) block(e element) Block {
	if e.ranks == 0 {
		return Block{}
	}
	var numbers []string
	if inputHasBlocks(n.call) {
		numbers = append(numbers, strconv.Itoa(int(e.block)))
	}
	if len(n.starts) > 1 {
		next, _ := slices.BinarySearch(n.starts, int(e.offset)+1)
		numbers = append(numbers, strconv.Itoa(next-1))
	}
	if e.mixed {
		numbers = []string{"?"}
	}
	return Block{spell(e.ranks, e.twice) + strings.Join(numbers, "."), e.ranks}
}

// spell writes a set of ranks, like "acd" or "a..fh". A rank that counts more than once is written twice.
func spell(ranks, twice uint64) string {
	var text strings.Builder
	for ranks != 0 {
		rank, n := bits.TrailingZeros64(ranks), 1
		text.WriteString(strings.Repeat(Letter(rank), 1+int(twice>>rank&1)))
		if run := bits.TrailingZeros64(^((ranks &^ twice) >> rank)); run > 4 {
			n = run
			text.WriteString(".." + Letter(rank+n-1))
		}
		ranks &^= (1<<n - 1) << rank
	}
	return text.String()
}

func (n namer) message(p parcel) Message {
	msg := Message{From: p.from, To: p.to, Bytes: len(p.data) * n.call.Width(), Blocks: n.blocks(n.heads(p.data))}
	if !n.call.HasData() {
		msg.Blocks = []Block{{spell(p.heard, 0), p.heard}}
	}
	return msg
}

func (n namer) holdings(m *machine) []Holding {
	all := make([]Holding, len(m.ranks))
	for rank := range m.ranks {
		r := &m.ranks[rank]
		if !n.call.HasData() {
			all[rank].Output = []Block{{spell(r.heard, 0), r.heard}}
			continue
		}
		output := n.output(rank, r.memory[form.Out])
		all[rank] = Holding{n.blocks(output), n.blocks(n.kept(rank, m, output))}
	}
	return all
}

// output is heads for a rank's output, where each place that is still empty counts by itself.
func (n namer) output(rank int, memory []element) []element {
	var heads []element
	out, _ := n.call.Spans(rank)
	data := memory[out.Start:out.End()]
	for _, length := range blockLengths(n.call, rank, out.Len, outputHasBlocks(n.call)) {
		for i, start := range n.starts {
			end := length
			if i+1 < len(n.starts) {
				end = min(end, n.starts[i+1])
			}
			if start < end {
				heads = append(heads, n.heads(data[start:end])...)
			}
		}
		data = data[length:]
	}
	return heads
}

// kept returns what a rank has besides its output and will use later.
func (n namer) kept(rank int, m *machine, output []element) []element {
	r := &m.ranks[rank]
	buffers := slices.Clone(r.memory[:])
	for _, p := range r.posted {
		buffers = append(buffers, p.data)
	}
	var kept []element
	for _, buffer := range buffers {
		for _, e := range n.heads(buffer) {
			// At the start all input counts, so that what an algorithm forgets is seen to get lost.
			if e.ranks != 0 && (m.now == 0 || n.needs(rank, e, m.now)) && !slices.Contains(output, e) && !slices.Contains(kept, e) {
				kept = append(kept, e)
			}
		}
	}
	slices.SortFunc(kept, func(a, b element) int {
		return cmp.Or(cmp.Compare(a.ranks, b.ranks), cmp.Compare(a.block, b.block), cmp.Compare(a.offset, b.offset))
	})
	return kept
}
