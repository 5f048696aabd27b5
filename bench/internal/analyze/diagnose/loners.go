package diagnose

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/logs"
	"github.com/tutti-hpc/tutti/internal/units"
)

var lonely = advice{
	kind:  "one-rank-jobs",
	title: "One-rank jobs pass for one job: nothing was sent between them",
	causes: []string{
		"the benchmark was built without MPI",
		"the launcher does not belong to the benchmark's MPI library, or srun has the wrong --mpi",
		"they were meant to run alone, as under pdsh: then give each a file of its own",
	},
	next: "build nccl-tests with make MPI=1, and start it with that MPI's mpirun, or with a type from srun --mpi=list",
}

// loners finds the processes that a launcher started as one job, and that each ran alone.
// Their tables are mixed together, or if their output was buffered, one after another.
func (e *examiner) loners(runs []*run) {
	logged := lo.Filter(runs, func(r *run, _ int) bool { return r.table != nil })
	for _, alike := range lo.PartitionBy(lo.Filter(logged, func(r *run, _ int) bool { return r.isAlone() }), (*run).lonerKey) {
		r, jobs := alike[0], 0
		for _, other := range alike {
			jobs += max(other.table.Jobs, 1)
		}
		if jobs > 1 {
			e.invalid(r, lonely, r.at(0, "%s, each from its own Rank 0%s", units.Count(jobs, "table"), lonerSigns(r.table)))
			for _, other := range alike {
				other.invalid, other.alone = true, true
			}
		}
	}
	for _, r := range logged {
		members := len(r.table.Members)
		if asked := ranksAskedFor(r.table.Command); !r.alone && asked > 1 && members > 0 && r.gpusOfProcess() == members && r.usesNCCL() {
			r.alone = true
			e.invalid(r, lonely, r.at(0, "the command starts %d ranks, but the table has only one process%s", asked, lonerSigns(r.table)))
		}
	}
	for _, r := range runs {
		if !r.invalid && len(r.rows) > 0 && !slices.ContainsFunc(r.rows, func(row *dataset.Row) bool { return row.Ranks != 1 }) {
			a := advice{kind: "one-rank", title: "One rank: the times show a local copy, and no link"}
			if r.table != nil && r.usesNCCL() {
				a.next = "if more ranks were meant, " + lonely.next
			}
			e.add(Note, a, r.at(0, "%s", r.subject()))
		}
	}
}

func (r *run) isAlone() bool {
	return r.table.Jobs > 1 || r.table.Ranks == 1 && r.table.JobRanks <= 1 && r.usesNCCL()
}

// A lonerKey is the same for the tables of processes that had the same arguments.
type lonerKey struct {
	path, collective, dtype, op string
	maxBytes                    int64
}

func (r *run) lonerKey() lonerKey {
	key := lonerKey{path: r.path, collective: r.table.Collective, maxBytes: r.table.MaxBytes}
	if len(r.rows) > 0 {
		key.dtype, key.op = r.rows[0].Dtype, r.rows[0].Op
	}
	return key
}

func lonerSigns(t *logs.Table) string {
	var signs []string
	if len(t.Rows) > 0 && !slices.ContainsFunc(t.Rows, func(row logs.Row) bool { return row.BusBW > 0 }) {
		signs = append(signs, "the bus bandwidth is 0")
	}
	if t.Footer != nil && !t.Footer.Failed {
		signs = append(signs, "the footer says OK")
	}
	if len(signs) == 0 {
		return ""
	}
	return "; " + dataset.And(signs)
}

// launchedRanks stops at the benchmark's name, after which -n counts iterations.
var launchedRanks = regexp.MustCompile(`\b(?:mpirun|mpiexec|srun)\b.*?\s(?:--?np?|--ntasks|-N|--nodes)[ =]?(\d+)\s.*_perf`)

// ranksAskedFor returns the least number of processes that a command starts, or 0.
func ranksAskedFor(command string) int {
	m := launchedRanks.FindStringSubmatch(command)
	if m == nil {
		return 0
	}
	ranks, _ := strconv.Atoi(m[1]) // too many digits give the largest int
	return ranks
}
