package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/tutti-hpc/tutti/bench/internal/launch/spawn"
	"github.com/tutti-hpc/tutti/bench/internal/output/live"
	"github.com/tutti-hpc/tutti/bench/internal/output/progress"
	"github.com/tutti-hpc/tutti/bench/internal/output/table"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/link"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/outcome"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/study"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
)

// pipelineFlags say what a pipeline study measures.
type pipelineFlags struct {
	study.Spec
	preset study.Preset
	device string // empty unless it is given
}

func (f *pipelineFlags) declare(flags *pflag.FlagSet) {
	const maxBatch, maxSize = 1 << 12, 1 << 20
	flags.Var(many(&f.Backends, "all", named(slices.Concat(link.Backends(), link.GPUBackends()), nil), func() []*link.Backend { return nil }),
		"backend", "sendrecv, put (one-sided); on GPUs nccl, nvshmem; or all")
	flags.Var(one(&f.device, "NAME", "", pipelineDevice), "device", "where the stages compute: cpu or cuda (default: as the backends need)")
	flags.Var(many(&f.Batches, "2,4,8,16,32", between(1, maxBatch), nil), "batch", "samples in a batch")
	flags.Var(many(&f.Microbatches, "", between(1, maxBatch), func() []int { return []int{study.Every} }),
		"microbatch", "samples in a microbatch, or all (default: powers of two, and the batch)")
	flags.Var(one(&f.preset, "NAME", "small", named(study.Presets(), nil)), "preset", "sequence and width: small is 128 × 256, gpt2 1024 × 768")
	flags.Var(one(&f.Model.Sequence, "N", "", between(1, maxSize)), "sequence", "tokens in a sample (default: the preset's)")
	flags.Var(one(&f.Model.Width, "N", "", between(1, maxSize)), "width", "float32s in a token (default: the preset's)")
	flags.Var(one(&f.Model.Hidden, "N", "16", between(1, maxSize)), "hidden", "width inside a layer; adds compute but no traffic")
	flags.Var(one(&f.Model.Layers, "N", "", between(1, maxSize)), "layers", "layers of all stages together (default: one for each)")
	flags.Var(one(&f.Samples, "N", "11", between(1, 100000)), "samples", "timed steps per case")
	flags.VarP(one(&f.Warmups, "N", "1", between(0, 100000)), "warmup_iters", "w", "untimed steps before them")
	flags.StringVar(&f.Label, "label", "", "`TEXT` that names this run in the results")
}

func pipelineDevice(word string) (string, error) {
	if strings.EqualFold(word, cuda.HIP.String()) || strings.EqualFold(word, "hip") {
		return "", errors.New("a pipeline cannot run on AMD's GPUs, since its matrix kernel is PTX, which is NVIDIA's")
	}
	return named([]string{hostDevice, cuda.CUDA.String()}, nil)(word)
}

// resolve lets the preset and the device fill in what other flags have left open.
func (f *pipelineFlags) resolve() (study.Spec, error) {
	spec := f.Spec
	spec.Model.Sequence, spec.Model.Width = cmp.Or(f.Model.Sequence, f.preset.Sequence), cmp.Or(f.Model.Width, f.preset.Width)
	onGPU := f.device == cuda.CUDA.String()
	if spec.Backends == nil {
		if spec.Backends = link.Backends(); onGPU {
			spec.Backends = link.GPUBackends()
		}
	}
	first := spec.Backends[0]
	home := map[bool]string{false: "the CPU", true: "GPUs"}
	for _, b := range spec.Backends {
		if f.device != "" && b.OnGPU() != onGPU {
			return spec, fmt.Errorf("--backend %v links stages on %s, so it cannot go with --device %s", b, home[b.OnGPU()], f.device)
		}
		if b.OnGPU() != first.OnGPU() {
			return spec, fmt.Errorf("--backend %v links stages on %s, and %v on %s; run them one after the other", first, home[first.OnGPU()], b, home[b.OnGPU()])
		}
	}
	return spec, nil
}

func (p *program) pipelineCommand() *cobra.Command {
	var (
		what   pipelineFlags
		ranks  rankFlags
		out    outFlags
		format string
	)
	cmd := &cobra.Command{
		Use:   "pipeline",
		Short: "Time a pipeline-parallel training step, for each batch and microbatch size",
		Long: `Pipeline times a training step in which each rank is a stage. A batch is cut into microbatches;
all go forward and then all backward, and travel between stages while compute goes on. Outputs and
gradients of every step are checked against a run with no pipeline.

Exit status: 0 fine; 1 wrong outputs or gradients; 2 could not do the job.`,
		Example: `  mpibench pipeline
  mpibench pipeline --np 2,4 --layers 8 --out pipeline.jsonl
  mpirun -np 4 mpibench pipeline --preset gpt2 --batch 8,32 --microbatch 1,4 --format csv
  mpibench pipeline --device cuda --preset gpt2
  mpibench show pipeline.jsonl --format csv`,
		Args: noArguments,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	what.declare(flags)
	ranks.declare(flags)
	flags.Var(one(&format, "NAME", "table", named(table.PipelineFormats(), nil)), "format", "what to print: table, csv or json")
	out.declare(flags, "also store the full result, as JSON Lines")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		spec, err := what.resolve()
		if err != nil {
			return err
		}
		if err := spec.Validate(slices.Max(append([]int{1}, ranks.Ranks...))); err != nil {
			return err
		}
		where := ranks.where(p, cmd)
		if spec.Backends[0].OnGPU() {
			if err := new(deviceFlags).place(cuda.CUDA, &where, true); err != nil {
				return err
			}
		}
		out.warnOfCSV(p)
		printer, err := table.NewPipeline(format, p.stdout)
		if err != nil {
			return err
		}
		follower := &live.FollowerOf[outcome.Header, outcome.Case]{Printer: printer, Bar: progress.OnTerminal(), Note: p.note}
		open := func() error { return storeIn(&out, follower) }
		launches := 0
		receive := func(e outcome.Event) error {
			if h := e.Header; h != nil {
				launches++
				h.Command, h.Launch, h.Launches = p.command(), launches, max(len(ranks.Ranks), 1)
				for _, omission := range spec.Omissions() {
					follower.SayOnce(omission)
				}
			}
			return e.Deliver(follower)
		}
		err = spawn.Job[outcome.Event]{Work: spec.Run, Open: open, Receive: receive}.Run(cmd.Context(), where)
		return cmp.Or(err, follower.Close(), out.close(), asFinding(follower.Wrong()))
	}
	return cmd
}
