package gpu_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/algo/ring"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/gpu"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/testkit/gputest"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

func withNCCL(t *testing.T) []string {
	t.Helper()
	return slices.Concat(gputest.Env(t, cuda.CUDA), gputest.NCCLEnv(t, gputest.NCCL))
}

func TestExamples(t *testing.T) {
	job := mpitest.Launch(t, []string{self(t), "-test.v", "-test.run", "^Example"}, slices.Concat(withNCCL(t), gputest.NVSHMEMEnv(t)))
	require.Zero(t, job.Status, job.Output)
	require.Contains(t, job.Output, "--- PASS: ExampleNCCL")
}

func TestExampleProgram(t *testing.T) {
	if testing.Short() {
		return
	}
	env, average := withNCCL(t), filepath.Join(t.TempDir(), "average")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", average, "../examples/gpu").CombinedOutput()
	require.NoError(t, err, "%s", output)
	expect := func(status int, want string, env []string, command ...string) {
		t.Helper()
		job := mpitest.Launch(t, command, env)
		require.Equal(t, status, job.Status, job.Output)
		require.Contains(t, job.Output, want)
	}
	expect(0, "ok on 7 ranks", env, average, "-ranks", "7")
	expect(0, "ok on 2 ranks", env, append(mpitest.Find(t, mpi.MPICH).Command(2), average, "-nccl")...)
	expect(0, "ok on 4 ranks", slices.Concat(gputest.Env(t, cuda.HIP), gputest.NCCLEnv(t, gputest.RCCL)), average, "-rocm", "-nccl")
	expect(1, "the toolkit's stub", []string{cuda.CUDAVariable + "=" + gputest.Kit(t).Stub}, average)
}

func TestTrace(t *testing.T) {
	gputest.Use(t, cuda.CUDA)
	path := filepath.Join(t.TempDir(), "trace.json")
	t.Setenv("TUTTI_TRACE", path)
	require.NoError(t, parse("plain").run(2, func(r rank) error {
		b := filled(r, 8, 0)
		return errors.Join(gpu.Allreduce(r.Comm, b, b, collective.Sum, collective.Using(ring.Allreduce)),
			gpu.Sendrecv(r.Comm, b.Slice(0, 4), 1-r.Rank(), b.Slice(4, 8), 1-r.Rank()))
	}))
	var file struct{ OtherData struct{ Summary string } }
	require.NoError(t, json.Unmarshal(must(os.ReadFile(path)), &file))
	require.Regexp(t, `allreduce ring/direct +2 `, file.OtherData.Summary)
	require.Regexp(t, `sendrecv.* 2 `, file.OtherData.Summary)
}
