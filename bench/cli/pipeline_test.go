package cli_test

import (
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tutti-hpc/tutti/bench/internal/launch"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/testkit/gputest"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
)

func pipelineOnDoubles(t *testing.T, script string, more ...string) {
	env := slices.Concat(gputest.Env(t, cuda.CUDA), gputest.NCCLEnv(t, gputest.NCCL), gputest.NVSHMEMEnv(t), more)
	testscript.Run(t, testscript.Params{Files: []string{"testdata/pipeline/" + script}, Cmds: commands(), Setup: func(e *testscript.Env) error {
		e.Vars = append(append(e.Vars, env...), "HOME="+e.WorkDir, "MPIEXEC_TIMEOUT=120")
		return nil
	}})
}

func TestPipelineOnGPUs(t *testing.T) {
	t.Run("local", func(t *testing.T) { pipelineOnDoubles(t, "local.txtar") })
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		pipelineOnDoubles(t, "mpi.txtar", "LAUNCHER="+launch.Quote([]string{l.Launcher}))
	})
}
