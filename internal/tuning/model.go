package tuning

import (
	"math"
	"sync"

	"github.com/tutti-hpc/tutti/internal/plan/catalog"
	"github.com/tutti-hpc/tutti/internal/plan/cost"
	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/internal/plan/record"
	"github.com/tutti-hpc/tutti/plan"
)

// A machine prices an algorithm's cost formula. The messages of one step travel
// together, so its α is only what a message costs to handle, and the wait for
// them is paid once a step. The figures are rough: only their ratios matter.
type machine struct {
	cost.Model
	wait float64
}

var (
	roomyNode   = machine{cost.Model{Alpha: 50e-9, Beta: 0.08e-9, Gamma: 0.03e-9, Copy: 0.03e-9}, 200e-9}
	crowdedNode = machine{cost.Model{Alpha: 200e-9, Beta: 0.3e-9, Gamma: 0.1e-9, Copy: 0.1e-9}, 10e-6}
	cluster     = machine{cost.Model{Alpha: 0.7e-6, Beta: 0.1e-9, Gamma: 0.03e-9, Copy: 0.05e-9}, 1.5e-6}
)

func machineOf(job Job) machine {
	switch {
	case job.Setting == Nodes || job.Setting == Network:
		return cluster
	case job.Load == Crowded:
		return crowdedNode
	case job.Setting == Unshared:
		m := roomyNode
		m.Alpha *= 4 // MPI has to match each message
		return m
	}
	return roomyNode
}

// An outline is what a formula does not say of a plan. It is taken from rank 0's,
// which is the busiest, and so is the same on all ranks.
type outline struct {
	steps, widest int     // widest is the most messages in one step
	copied        float64 // within the rank, as a share of the longer buffer
}

type outlineKey struct {
	alg   *plan.Algorithm
	ranks int
}

var outlines sync.Map // outlineKey to outline

func outlineOf(alg *plan.Algorithm, ranks int) (o outline, err error) {
	if known, ok := outlines.Load(outlineKey{alg, ranks}); ok {
		return known.(outline), nil
	}
	call := record.Call{Collective: alg.Collective, Size: ranks, Count: ranks}
	if alg.Collective == plan.Barrier {
		call.Count = 0
	}
	p, err := record.Plan(alg, call)
	if err != nil {
		return o, err
	}
	out, in := call.Ranges()
	for _, step := range p.Steps {
		messages := 0
		for _, op := range step {
			if op.Communicates() {
				messages++
			} else if op.Kind == form.Copy {
				o.copied += float64(op.Len()) / float64(max(out.Ref().Len, in.Ref().Len))
			}
		}
		o.steps, o.widest = o.steps+min(messages, 1), max(o.widest, messages)
	}
	outlines.Store(outlineKey{alg, ranks}, o)
	return o, nil
}

// The model knows nothing of congestion, nor of the memory that messages take
// while under way. So it counts double to give MPI more than maxWidth long ones at once.
const (
	maxWidth    = 64
	longMessage = 32 << 10
)

// cheapest returns the algorithm that the cost model favours.
func cheapest(job Job, collective plan.Collective, bytes int, serves func(*plan.Algorithm) bool) (best Decision) {
	m, least := machineOf(job), math.Inf(1)
	bytes = min(bytes, 1<<30)
	for _, alg := range catalog.For(collective) {
		// A formula counts neither tiles nor nodes.
		if alg.Pipelined || catalog.NodeAware(alg) || !serves(alg) {
			continue
		}
		time, formulaErr := cost.Formula(alg.Cost).Time(m.Model, job.Ranks, bytes)
		o, err := outlineOf(alg, job.Ranks)
		if formulaErr != nil || err != nil {
			continue
		}
		time += float64(o.steps)*m.wait + o.copied*float64(bytes)*m.Copy
		if job.Setting != Shared && job.Setting != InProcess && o.widest > maxWidth && bytes/job.Ranks > longMessage {
			time *= 2
		}
		// The margin keeps rounding, which differs between processors, from breaking a tie.
		if time < least*(1-1e-9) {
			least, best = time, Decision{Choice: Choice{Algorithm: alg.Name}, Plan: alg}
		}
	}
	return best
}
