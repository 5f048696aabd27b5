package cli

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/tutti-hpc/tutti/bench/internal/launch/spawn"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/job/launcher"
)

const hostDevice = "cpu"

// deviceFlags say in whose memory the buffers are.
type deviceFlags struct {
	name string
	gpus int // of one process
}

func (f *deviceFlags) declare(flags *pflag.FlagSet) {
	flags.Var(one(&f.name, "NAME", hostDevice, named([]string{hostDevice, cuda.CUDA.String(), cuda.HIP.String()}, map[string]string{"hip": "rocm"})),
		"device", "where the buffers are: cpu, cuda or rocm")
	flags.VarP(one(&f.gpus, "N", "", between(1, 1024)), "ngpus", "g", "GPUs that one process drives, each as a rank")
}

// platform returns nil for the host. -g and --preset nccl mean CUDA, unless --device says otherwise.
func (f *deviceFlags) platform(flags *pflag.FlagSet, preset string) (*cuda.Platform, error) {
	implied := f.gpus > 0 || preset == ncclPreset
	if implied && !flags.Changed("device") {
		if err := flags.Set("device", cuda.CUDA.String()); err != nil {
			return nil, err
		}
	}
	switch {
	case f.name == cuda.CUDA.String():
		return new(cuda.CUDA), nil
	case f.name == cuda.HIP.String():
		return new(cuda.HIP), nil
	case implied:
		return nil, errors.New("-g and --preset nccl are for GPUs, so they cannot go with --device cpu")
	}
	return nil, nil
}

// place makes the ranks suit the GPUs. It asks the driver where this process can, and if strict refuses what that lacks.
func (f *deviceFlags) place(platform cuda.Platform, where *spawn.Where, strict bool) error {
	where.Args = slices.DeleteFunc(where.Args, func(arg string) bool { return strings.HasPrefix(arg, "--ngpus=") })
	launch, launched := launcher.Launched()
	processes := slices.Max(append([]int{launch.Size}, where.Ranks...))
	foreign := launched || where.Launcher != "" || where.Engine == spawn.MPI
	switch {
	case f.gpus > 1 && (processes > 1 || foreign && launch.Size != 1):
		return fmt.Errorf("-g %d drives its GPUs from one process, without MPI; across processes each has one GPU, so start %[1]d times as many ranks with -g 1", f.gpus)
	case f.gpus > 1, f.gpus == 1 && !foreign && processes == 0:
		where.Engine, where.Ranks, where.Alone = spawn.Local, []int{f.gpus}, true
	case launched:
		bindEarly(platform)
		return nil
	case where.Relay || where.Elsewhere():
		return nil
	}
	driver, err := cuda.Load(platform)
	switch {
	case !strict && (err != nil || f.gpus > 0):
	case err != nil:
		return fmt.Errorf("--device %v: %w", platform, err)
	case f.gpus > len(driver.Devices):
		return fmt.Errorf("-g %d needs as many GPUs, but this process sees %d; with --np and without nccl, ranks may share one", f.gpus, len(driver.Devices))
	case where.Usual == 0:
		where.Usual = len(driver.Devices)
	}
	return nil
}

// bindEarly makes the rank's GPU current on the thread that will start MPI, where a GPU-aware one looks for it.
// What fails here fails again once the ranks can agree on one message.
func bindEarly(platform cuda.Platform) {
	rank, known := launcher.LocalRank()
	if driver, err := cuda.Load(platform); err == nil && known {
		if device, err := driver.OpenFor(rank); err == nil {
			runtime.LockOSThread()
			_ = device.Bind()
		}
	}
}
