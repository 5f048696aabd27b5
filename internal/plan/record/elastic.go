package record

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/plan"
)

// Elastic is the plan of a "v" form that can follow changing counts without being recorded again.
//
// It is recorded once, on counts that are so large and so irregular that two sums of them are equal only if they
// have the same terms. Each offset and length in it is then traced back to the counts, as a short list of additions.
type Elastic struct {
	Plan *form.Plan

	// values begin with 0, the call's Count, and the edges of the output's and the input's blocks.
	values []int
	sums   []sum
	fields []field
	// ends has, for each buffer, the values at which some range begins or ends, in rising order.
	ends [form.Places][]int32
}

// A sum gives the next value from two earlier ones.
type sum struct {
	a, b int32
	sign int
}

// A field is a number in the plan.
type field struct {
	at    *int
	value int32
}

// NewElastic returns the plan for all calls like the given one, whose counts it ignores. The algorithm must not
// choose what to do by a length. It returns nil if the plan has a length that is no sum or difference of counts.
func NewElastic(alg *plan.Algorithm, call Call) *Elastic {
	random := rand.New(rand.NewPCG(1, 2))
	first, second := call.withProbes(random), call.withProbes(random)
	p, err := Plan(alg, first)
	if err != nil {
		return nil
	}
	e := &Elastic{Plan: p}
	if e.begin(&first); !e.trace() {
		return nil
	}
	// Other counts expose two sums that were equal by chance.
	other, err := Plan(alg, second)
	if err != nil || !e.Bind(&second) || other.Tmp != p.Tmp || !slices.EqualFunc(other.Steps, p.Steps, slices.Equal) {
		return nil
	}
	return e
}

func (c Call) withProbes(random *rand.Rand) Call {
	const least = math.MaxInt >> 28 // leaves room for the sums of millions
	probe := func() int { return least + random.IntN(least) }
	c.Count = probe()
	probes := func(counts []int) []int {
		if counts == nil {
			return nil
		}
		counts = make([]int, len(counts))
		for i := range counts {
			counts[i] = probe()
		}
		counts[c.Rank] = c.Count
		return counts
	}
	if c.OutCounts, c.InCounts = probes(c.OutCounts), probes(c.InCounts); c.InPlace && c.Collective == plan.Alltoall {
		c.InCounts = c.OutCounts
	}
	return c
}

// begin sets the values that are given.
func (e *Elastic) begin(call *Call) {
	count := call.Count
	if call.OutCounts != nil {
		count = call.OutCounts[call.Rank]
	} else if call.InCounts != nil {
		count = call.InCounts[call.Rank]
	}
	values := e.values[:0]
	values = append(values, 0, count)
	for _, counts := range [...][]int{call.OutCounts, call.InCounts} {
		edge := 0
		for _, n := range counts {
			edge += n
			values = append(values, edge)
		}
	}
	e.values = values
}

// Bind gives the plan the counts of a valid call. It allocates nothing. If the plan's
// ranges would overlap in another way than they did, it returns false and leaves the plan as it was.
func (e *Elastic) Bind(call *Call) bool {
	if call.InPlace && call.Collective == plan.Alltoall && !slices.Equal(call.OutCounts, call.InCounts) {
		return false
	}
	e.begin(call)
	values := e.values
	for _, s := range e.sums {
		values = append(values, values[s.a]+s.sign*values[s.b])
	}
	e.values = values
	for _, ends := range e.ends {
		for i := 1; i < len(ends); i++ {
			if values[ends[i]] < values[ends[i-1]] {
				return false
			}
		}
	}
	for _, f := range e.fields {
		*f.at = values[f.value]
	}
	return true
}

// A tracer finds the sums of an elastic plan.
type tracer struct {
	*Elastic
	known map[int]int32 // the index of each value
}

// trace reports whether it could derive every number in the plan from the given values.
func (e *Elastic) trace() bool {
	t, given := tracer{e, map[int]int32{}}, len(e.values)
	for i, v := range slices.Backward(e.values) {
		t.known[v] = int32(i)
	}
	var refs []*form.Ref
	for _, step := range e.Plan.Steps {
		for i := range step {
			refs = append(refs, &step[i].Dst, &step[i].A, &step[i].B)
		}
	}
	refs = slices.DeleteFunc(refs, func(r *form.Ref) bool { return r.Len == 0 })
	for open := slices.Clone(refs); len(open) > 0; {
		before := len(open)
		open = slices.DeleteFunc(open, t.complete)
		// Scratch may hold runs of blocks that no operation moves one by one.
		if len(open) == before && !slices.ContainsFunc(open, func(r *form.Ref) bool { return t.findRun(r.Len, given) }) {
			return false
		}
	}
	scratch, known := t.known[e.Plan.Tmp]
	e.fields = append(e.fields, field{&e.Plan.Tmp, scratch})
	for _, r := range refs {
		e.fields = append(e.fields, field{&r.Off, t.known[r.Off]}, field{&r.Len, t.known[r.Len]})
		if r.Place != form.In { // which is only read, so that overlaps in it do not matter
			e.ends[r.Place] = append(e.ends[r.Place], t.known[r.Off], t.known[r.End()])
		}
	}
	for place, ends := range e.ends {
		slices.SortFunc(ends, func(a, b int32) int { return cmp.Compare(e.values[a], e.values[b]) })
		e.ends[place] = slices.Clone(slices.Compact(ends))
	}
	return known
}

// complete derives the start, the end or the length of a range from the other two, and reports whether all are known.
func (t tracer) complete(r *form.Ref) bool {
	off, hasOff := t.known[r.Off]
	end, hasEnd := t.known[r.End()]
	n, hasLen := t.known[r.Len]
	switch {
	case hasOff && hasEnd:
		t.add(end, off, -1)
	case hasOff && hasLen:
		t.add(off, n, 1)
	case hasEnd && hasLen:
		t.add(end, n, -1)
	default:
		return false
	}
	return true
}

// findRun derives a new length that is that of some adjacent blocks, which may wrap around. The first so many values are given.
func (t tracer) findRun(n, given int) bool {
	if _, known := t.known[n]; known {
		return false
	}
	last := int32(given - 1) // the length of the buffer
	for from := range int32(given) {
		if to, ok := t.known[t.values[from]+n]; ok {
			t.add(to, from, -1)
			return true
		}
		if to, ok := t.known[t.values[from]+n-t.values[last]]; ok {
			t.add(t.add(last, from, -1), to, 1)
			return true
		}
	}
	return false
}

func (t tracer) add(a, b int32, sign int) int32 {
	v := t.values[a] + sign*t.values[b]
	if _, known := t.known[v]; !known {
		t.known[v], t.values, t.sums = int32(len(t.values)), append(t.values, v), append(t.sums, sum{a, b, sign})
	}
	return t.known[v]
}
