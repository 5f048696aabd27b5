package collective_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

func TestAttachToAProgramThatStartedMPI(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		// Flags in a file of the program, unlike those in the environment, leave the other packages cached.
		dir := t.TempDir()
		source, err := filepath.Abs("testdata/attach")
		require.NoError(t, err)
		flags := "package main\n\n// #cgo CFLAGS: -I" + l.Include(t) + "\n// #cgo LDFLAGS: " + l.Library +
			" -Wl,-rpath," + filepath.Dir(l.Library) + "\nimport \"C\"\n"
		overlay := `{"Replace": {"` + source + `/flags.go": "` + dir + `/flags.go"}}`
		require.NoError(t, os.WriteFile(dir+"/flags.go", []byte(flags), 0o600))
		require.NoError(t, os.WriteFile(dir+"/overlay.json", []byte(overlay), 0o600))
		build := exec.CommandContext(t.Context(), "go", "build", "-overlay", dir+"/overlay.json", "-o", dir+"/attach", source)
		build.Env = append(os.Environ(), "CGO_LDFLAGS_ALLOW=.*")
		output, err := build.CombinedOutput()
		require.NoError(t, err, "%s", output)
		for _, transport := range []string{"shm", "p2p"} {
			for _, level := range []string{"single", "multiple"} {
				mpitest.Launch(t, append(l.Command(3), dir+"/attach", level), []string{"TUTTI_TRANSPORT=" + transport}).RequireComplete(t, 3)
			}
		}
		mpitest.Launch(t, append(l.Command(2), dir+"/attach", "often"), nil).RequireComplete(t, 2)

		job := mpitest.Launch(t, append(l.Command(2), dir+"/attach", "stray"), nil)
		require.NotZero(t, job.Status, job.Output)
		require.Contains(t, job.Output, "never took")

		if l.Family == mpi.OpenMPI {
			env := []string{"OMPI_MCA_pml=ucx", "OMPI_MCA_pml_ucx_tls=any", "OMPI_MCA_pml_ucx_devices=any", "UCX_TLS=self,sm", "TUTTI_TRANSPORT=p2p"}
			mpitest.Launch(t, append(l.Command(2), dir+"/attach", "ucx"), env).RequireComplete(t, 2)
		}

		mpitest.Launch(t, append(l.Command(3), dir+"/attach"), []string{"TUTTI_TRACE=" + dir + "/trace.json"}).RequireComplete(t, 3)
		require.NotEmpty(t, readTrace(t, dir+"/trace.json").named("allreduce"))
	})
}
