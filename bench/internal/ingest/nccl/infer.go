package nccl

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/ingest/logs"
	"github.com/tutti-hpc/tutti/bench/internal/result"
)

// identify settles the collective and the rank count, from what the run says and from its numbers.
func (r *run) identify(log *logs.Log) {
	complete := r.Ranks > 0 || r.countListed()
	r.nameCollective()
	switch implied := r.impliedRanks(); {
	case implied == 0 || implied == r.Ranks:
		if r.Ranks > 0 && !complete && implied == 0 {
			r.Note(fmt.Sprintf("the list of ranks has gaps; %d is from the last in it", r.Ranks))
		}
	case implied < r.Ranks && (r.grouped || r.Ranks%implied != 0):
		r.Note(fmt.Sprintf("the log has %d ranks, but its figures are those of %d", r.Ranks, implied))
	case implied < r.Ranks:
		r.Note(fmt.Sprintf("the log has %d ranks, but its figures are those of %d, so it is taken for a run that was split", r.Ranks, implied))
		r.Group, r.Groups, r.Ranks, r.Nodes = logs.Split, r.Ranks/implied, implied, 0
	default:
		r.Note(fmt.Sprintf("the log does not list all its ranks; %d is from its figures", implied))
		r.Ranks, r.JobRanks, r.Nodes = implied, implied, 0
	}
	if r.Ranks > 0 {
		log.KeepRanks(r.Table)
	} else if r.Ranks, r.JobRanks = log.Ranks, log.Ranks; r.Ranks == 0 && len(r.lines) > 0 {
		r.Note("the log does not list its ranks, so what depends on their count is left empty; give it with --ranks")
	}
}

// countListed takes the scale from the list of ranks, and reports whether that has no gaps.
func (r *run) countListed() (complete bool) {
	if len(r.Members) == 0 {
		return false
	}
	// The lines of a process with many GPUs are cut short.
	each := max(r.perProcess, 1)
	last := slices.MaxFunc(r.Members, func(a, b logs.Member) int { return cmp.Compare(a.Rank, b.Rank) }).Rank
	r.JobRanks = min((last/each+1)*each, logs.MaxRanks)
	r.Ranks = r.JobRanks
	if r.Jobs > 1 {
		if r.alone() {
			r.Nodes = 1
		}
		return true
	}
	ranks, hosts := map[int]int{}, map[int]map[string]bool{}
	for _, m := range r.Members {
		if hosts[m.Group] == nil {
			hosts[m.Group] = map[string]bool{}
		}
		if hosts[m.Group][m.Host] = true; m.Rank%each == 0 {
			ranks[m.Group] += each
		}
	}
	listed := 0
	for _, n := range ranks {
		listed += n
	}
	if listed != r.JobRanks {
		return false
	}
	// The figures are those of the first rank's group.
	first := r.Members[0].Group
	r.Ranks, r.Nodes = ranks[first], len(hosts[first])
	if len(ranks) > 1 {
		r.Group, r.Groups = logs.Split, len(ranks)
		if nodes := len(r.Hosts()); r.Nodes == 1 && r.Groups == nodes {
			r.Group = result.Intra
		} else if r.Nodes == nodes && r.Ranks == nodes*each && nodes > 1 {
			r.Group = result.Inter
		}
	}
	return true
}

// widest returns the line whose bandwidths have the most digits.
func (r *run) widest() line {
	if r.best == nil {
		r.best = new(line)
		for _, l := range r.lines {
			if r.best.size == 0 || l.algBW.value > r.best.algBW.value {
				*r.best = l
			}
		}
	}
	return *r.best
}

// blocks returns how many times its count the size is, or 0 if that is not known.
func (l line) blocks() int {
	_, width := logs.Dtype(l.typ)
	if l.count <= 0 || width == 0 || l.size%(l.count*width) != 0 || l.size/(l.count*width) > logs.MaxRanks {
		return 0
	}
	return int(l.size / (l.count * width))
}

// busFactor bounds busbw over algbw.
func (l line) busFactor() (low, high float64) {
	if !(l.algBW.value > l.algBW.slack) || math.IsNaN(l.busBW.value) {
		return 0, math.Inf(1)
	}
	return max(l.busBW.value-l.busBW.slack, 0) / (l.algBW.value + l.algBW.slack), (l.busBW.value + l.busBW.slack) / (l.algBW.value - l.algBW.slack)
}

// impliedRanks returns the only rank count that fits the numbers, or 0.
func (r *run) impliedRanks() int {
	if blocks := r.widest().blocks(); logs.Blocked(r.Collective) && r.Collective != "alltoallv" && blocks > 1 {
		return blocks
	}
	if r.Collective != "allreduce" {
		return 0
	}
	low, high := 0.0, math.Inf(1)
	for _, l := range r.lines {
		from, to := l.busFactor()
		low, high = max(low, from), min(high, to)
	}
	// The factor is 2(P-1)/P.
	if least, most := math.Ceil(2/(2-low)-1e-6), math.Floor(2/(2-high)+1e-6); low <= high && high < 2 && least == most && most <= logs.MaxRanks {
		return int(most)
	}
	return 0
}

func (r *run) nameCollective() {
	candidates, commanded := r.candidates(), programName(logs.Program(r.Command))
	switch {
	case r.mixed:
		r.Note("the lines of different collectives are mixed, so that of a row is not known")
	case r.name != "":
		r.Collective = r.name
	case commanded != "" && (len(candidates) == 0 || slices.Contains(candidates, commanded) || !slices.Contains(inferable, commanded)):
		r.Collective = commanded
	case len(candidates) > 0:
		r.guess(candidates)
	case len(r.lines) > 0:
		r.Note("the log does not name its collective, and the numbers fit none")
	}
	if commanded != r.Collective {
		r.Command = ""
	}
}

func (r *run) guess(candidates []string) {
	file := strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(r.Path))
	named := slices.IndexFunc(candidates, func(name string) bool { return strings.Contains(file, strings.ReplaceAll(name, "_", "")) })
	r.Collective, r.Guessed = candidates[max(named, 0)], true
	note := "the log does not name its collective; " + r.Collective + " is a guess from its columns and figures"
	if others := slices.DeleteFunc(candidates, func(name string) bool { return name == r.Collective }); len(others) > 0 {
		if note += ", which fit " + strings.Join(others, " and ") + " too"; named >= 0 {
			note += ", and from the path"
		}
	}
	r.Note(note)
}

var inferable = []string{"allreduce", "reduce_scatter", "reduce", "broadcast", "allgather", "alltoall", "gather", "scatter", "sendrecv", "hypercube"}

// candidates returns the collectives that would print the run's lines, the likeliest first.
func (r *run) candidates() []string {
	if len(r.lines) == 0 {
		return nil
	}
	l := r.widest()
	low, high := l.busFactor()
	reduces, rooted, blocks := l.op != "" && l.op != "none", l.root != result.NoRoot, l.blocks()
	// alltoall and sendrecv never check in place, which shows only if anything is checked.
	checks := func(inPlace bool) bool {
		return slices.ContainsFunc(r.lines, func(l line) bool { return l.inPlace == inPlace && !math.IsNaN(l.check) })
	}
	byCheck := func(checking, other string) []string {
		if checks(true) {
			return []string{checking}
		} else if checks(false) && slices.ContainsFunc(r.lines, func(l line) bool { return l.inPlace }) {
			return []string{other}
		}
		return []string{checking, other}
	}
	single := blocks == 1 && high < 0.5 // one rank, which sends nothing
	switch {
	case blocks == 0:
		return nil
	case rooted && reduces:
		return []string{"reduce"}
	case rooted && (blocks > 1 || single):
		return []string{"gather", "scatter"}
	case rooted:
		return []string{"broadcast"}
	case reduces && blocks > 1:
		return []string{"reduce_scatter"}
	case reduces && single:
		return []string{"allreduce", "reduce_scatter"}
	case reduces && (low > 1 || r.layout != nil && !r.layout.root):
		return []string{"allreduce"}
	case reduces && r.Ranks > 2 && high < 2*float64(r.Ranks-1)/float64(r.Ranks):
		return []string{"sendrecv"}
	case reduces:
		return byCheck("allreduce", "sendrecv")
	case r.layout != nil && r.layout.milliseconds:
		return []string{"allgather"}
	case blocks == 1 && !single:
		return []string{"sendrecv"}
	case l.op == "none" || r.layout == nil || r.headings == 0 && !r.layout.root:
		return byCheck("allgather", "alltoall")
	case r.layout.root || r.layout.op && low > 1-0.5/float64(blocks):
		return []string{"hypercube"}
	case r.layout.op:
		return []string{"alltoall"}
	}
	return []string{"allgather"}
}
