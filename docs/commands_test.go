//go:build unix

package docs_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	_ "github.com/tutti-hpc/tutti/bench/cli" // so that it is compiled before a time limit runs, and a change to it is tested
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

func TestREADME(t *testing.T) {
	skipIfShort(t)
	sessionWithLauncher(t, stepsOf(t, "../README.md"))
}

func TestTutorial(t *testing.T) {
	skipIfShort(t)
	fetchModules(t)
	sessionWithLauncher(t, stepsOf(t, "tutorial.md"))
}

// sessionWithLauncher runs the steps with Open MPI's mpirun or, if that is not installed, those that need none.
func sessionWithLauncher(t *testing.T, steps []step) {
	launches := func(s step) bool { return strings.HasPrefix(s.command, "mpirun") }
	ran := false
	t.Run("with MPI", func(t *testing.T) {
		launcher, path := mpitest.Find(t, mpi.OpenMPI).Launcher, pathWithoutMPI(t)
		require.NoError(t, os.Symlink(launcher, filepath.Join(path, "mpirun")))
		ran = true
		// These stand for a machine with enough cores, and a user who is not root.
		session(t, steps, path, "OMPI_MCA_rmaps_base_oversubscribe=1", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
			"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1")
	})
	if !ran {
		session(t, slices.DeleteFunc(steps, launches), pathWithoutMPI(t))
	}
}

func TestLabs(t *testing.T) {
	skipIfShort(t)
	pages, err := filepath.Glob("labs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	fetchModules(t)
	path := pathWithoutMPI(t)
	for _, page := range append(pages, "own-algorithms.md") {
		t.Run(filepath.Base(page), func(t *testing.T) { session(t, stepsOf(t, page), path) })
	}
}

// fetchModules lets go get run offline. It reads more than a build has fetched: other systems' modules, and every go.mod.
func fetchModules(t *testing.T) {
	for _, command := range []string{"download", "graph"} {
		output, err := exec.CommandContext(t.Context(), "go", "mod", command).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds programs")
	}
}

func stepsOf(t *testing.T, page string) []step {
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	steps, err := parse(string(text))
	require.NoError(t, err)
	require.NotEmpty(t, steps)
	return steps
}

// prelude builds a lab once for all its commands, and keeps the exit status that go run would turn into 1.
const prelude = `cd "$STANDIN"
go() {
	[ "$1 $2" = "run ." ] || { command go "$@"; return; }
	shift 2
	program="$LOGS/$GOFLAGS/${PWD##*/}"
	[ -x "$program" ] || command go build -o "$program" . || return 3
	"$program" "$@"
}
`

// session runs the steps in one shell, up to the first that does not end as it should.
func session(t *testing.T, steps []step, path string, env ...string) {
	checkout, err := filepath.Abs("..")
	require.NoError(t, err)
	logs, bin := t.TempDir(), t.TempDir()
	script := prelude
	for i, s := range steps {
		flags, status := "-tags=solution", 0
		if s.fails {
			flags, status = "-tags=", 1
		}
		script += fmt.Sprintf("export GOFLAGS='%s -ldflags=-s'\n{ %s\n} >\"$LOGS/%d\" 2>&1\n[ $? = %d ] || exit %d\n", flags, s.command, i, status, i+1)
	}
	job := mpitest.Launch(t, []string{"sh", "-c", script}, append(env,
		"STANDIN="+standIn(t, checkout), "LOGS="+logs, "TUTTI="+checkout, "PATH="+bin+string(filepath.ListSeparator)+path,
		"GOBIN="+bin, "GOPROXY=off", "GOSUMDB=off", "GOWORK=off",
		"TUTTI_BUSY=ignore")) // other tests run meanwhile
	require.Empty(t, job.Output)
	for i, s := range steps {
		output, err := os.ReadFile(filepath.Join(logs, strconv.Itoa(i)))
		require.NoError(t, err)
		require.NotEqual(t, i+1, job.Status, "the wrong exit status came from\n%s\n%s", s.command, output)
		require.Contains(t, string(output), s.output, s.command)
	}
}

// standIn returns a folder like the checkout, in which commands may write. Its programs are
// copies, in a module that imports the real packages: copies of those would all be compiled again.
func standIn(t *testing.T, checkout string) string {
	dir := filepath.Join(t.TempDir(), "tutti")
	for _, name := range []string{"cmd", "docs", "examples", "testdata"} {
		require.NoError(t, os.CopyFS(filepath.Join(dir, name), os.DirFS(filepath.Join(checkout, name))))
	}
	const module = "github.com/tutti-hpc/tutti"
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(checkout, name))
		require.NoError(t, err)
		text := strings.Replace(string(content), "module "+module,
			fmt.Sprintf("module standin\nrequire %s v0.0.0\nreplace %[1]s => %q", module, checkout), 1)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

var launcher = regexp.MustCompile(`^(mpirun|mpiexec|orterun|prterun|srun)`)

// pathWithoutMPI returns a folder with all programs of the PATH but launchers.
func pathWithoutMPI(t *testing.T) string {
	dir := t.TempDir()
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(folder) // It need not exist.
		for _, entry := range entries {
			if !launcher.MatchString(entry.Name()) {
				_ = os.Symlink(filepath.Join(folder, entry.Name()), filepath.Join(dir, entry.Name())) // The first of a name wins.
			}
		}
	}
	return dir
}
