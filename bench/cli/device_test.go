package cli_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tutti-hpc/tutti/bench/internal/launch"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/testkit/gputest"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
)

// onDoubles runs scripts with the doubles of both platforms in place, and with more variables.
func onDoubles(t *testing.T, dir string, more ...string) {
	t.Helper()
	variables := slices.Concat(
		gputest.Env(t, cuda.CUDA), gputest.Env(t, cuda.HIP), gputest.NCCLEnv(t, gputest.NCCL), gputest.NCCLEnv(t, gputest.RCCL), more)
	testscript.Run(t, testscript.Params{Dir: filepath.Join("testdata", dir), Cmds: commands(), Setup: func(env *testscript.Env) error {
		env.Vars = append(append(env.Vars, variables...), "HOME="+env.WorkDir, "MPIEXEC_TIMEOUT=120")
		return nil
	}})
}

// renamed gives the first of some variables another name, under which a script can pick it up.
func renamed(name string, variables []string) string {
	_, value, _ := strings.Cut(variables[0], "=")
	return name + "=" + value
}

func TestDeviceInProcess(t *testing.T) {
	onDoubles(t, "device", renamed("OLD_NCCL", gputest.NCCLEnv(t, gputest.OldNCCL)), "STUB="+gputest.Kit(t).Stub)
}

func TestDeviceUnderMPI(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		onDoubles(t, "device-mpi", renamed("AWARE_MPI", gputest.AwareMPI(t, l)), "LAUNCHER="+launch.Quote([]string{l.Launcher}))
	})
}
