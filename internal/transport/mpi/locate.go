package mpi

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tutti-hpc/tutti/internal/job/launcher"
)

// LibraryVariable names the environment variable that overrides the search for a library.
const LibraryVariable = launcher.LibraryVariable

// Installation is a launcher with the library that belongs to it.
type Installation struct {
	Launcher string
	Family   Family
	Library  string // empty if none lies near the launcher
}

// Locate asks a launcher what it is, and looks for its library beside it.
func Locate(program string) (Installation, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return Installation{}, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, "--version")
	cmd.Env, cmd.WaitDelay = launcher.ScrubEnv(os.Environ()), time.Second
	out, _ := cmd.CombinedOutput() // what it prints counts, even if it then fails
	found := Installation{Launcher: path}
	says := func(word string) bool { return strings.Contains(string(out), word) }
	switch {
	case says("Open MPI"), says("OpenRTE"), says("open-mpi"):
		found.Family = OpenMPI
	case says("HYDRA"), says("Intel(R) MPI"):
		found.Family = MPICH
	default:
		return found, fmt.Errorf("%s is neither Open MPI's launcher nor Hydra: --version gives %q", path, headline(string(out)))
	}
	if near := librariesNear(path, found.Family); len(near) > 0 {
		found.Library = near[0]
	}
	return found, nil
}

// sonames lists a family's libraries. All names carry a version, since Debian's
// plain libmpi.so is Open MPI's even under MPICH's launcher.
func sonames(family Family) []string {
	openMPI := []string{"libmpi.so.40"}
	mpich := []string{"libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12", "libmpi_gnu.so.12"}
	standard := []string{"libmpi_abi.so.1"}
	if runtime.GOOS == "darwin" {
		openMPI, mpich, standard = []string{"libmpi.40.dylib"}, []string{"libmpi.12.dylib"}, []string{"libmpi_abi.1.dylib"}
	}
	switch family {
	case OpenMPI:
		return openMPI
	case MPICH:
		return slices.Concat(mpich, standard)
	default:
		return slices.Concat(openMPI, mpich, standard)
	}
}

// librariesNear lists the family's libraries under the prefix that holds program.
func librariesNear(program string, family Family) []string {
	if target, err := filepath.EvalSymlinks(program); err == nil {
		program = target
	}
	prefix := filepath.Dir(filepath.Dir(program))
	multiarch := map[string]string{"amd64": "x86_64", "arm64": "aarch64", "ppc64le": "powerpc64le"}[runtime.GOARCH]
	return librariesIn(prefix, family, "lib", "lib64", "lib/release", "lib/"+multiarch+"-linux-gnu")
}

func librariesIn(prefix string, family Family, dirs ...string) []string {
	var found []string
	for _, name := range sonames(family) {
		for _, dir := range dirs {
			path := filepath.Join(prefix, dir, name)
			if _, err := os.Stat(path); err == nil {
				found = append(found, path)
			}
		}
	}
	return found
}

// candidates lists the libraries to try for a launch, the likeliest first.
// Two versions of a family share a soname but not a launcher, so the best
// evidence is where the launcher itself is installed.
func candidates(launch launcher.Launch) []string {
	if path := os.Getenv(LibraryVariable); path != "" {
		return []string{path}
	}
	var paths []string
	if dir := os.Getenv(launcher.LibdirVariable); dir != "" && launch.Family == OpenMPI {
		paths = librariesIn(dir, OpenMPI, ".")
	}
	if launch.Daemon != "" {
		paths = append(paths, librariesNear(launch.Daemon, launch.Family)...)
	}
	if mpirun, err := exec.LookPath("mpirun"); err == nil && (launch.Daemon == "" || launch.Family == "") {
		paths = append(paths, librariesNear(mpirun, launch.Family)...)
	}
	paths = append(paths, sonames(launch.Family)...)
	if launch.Family != "" || launch.PMI == launch.PMIx {
		return paths
	}
	var likely, unlikely []string
	for _, path := range paths {
		if pmi, pmix := protocols(path); pmi && launch.PMI || pmix && launch.PMIx {
			likely = append(likely, path)
		} else {
			unlikely = append(unlikely, path)
		}
	}
	return append(likely, unlikely...)
}
