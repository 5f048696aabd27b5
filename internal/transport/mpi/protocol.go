package mpi

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// protocols says, without loading it, how a library can learn of its job: through PMI (1 or 2), or through PMIx.
// A bare soname is taken for its family's usual build.
func protocols(path string) (pmi, pmix bool) {
	if namedLikeOpenMPI(path) {
		return slices.ContainsFunc(clientPlugins(path), isPMIPlugin), true
	}
	if os.Getenv("I_MPI_PMI_LIBRARY") != "" { // Intel MPI then speaks what that library does
		return true, true
	}
	pmix = links(path, "libpmix.so")
	return !pmix || links(path, "libpmi.so") || links(path, "libpmi2.so"), pmix
}

func namedLikeOpenMPI(path string) bool {
	return strings.HasPrefix(filepath.Base(path), sonames(OpenMPI)[0])
}

// lacksPMI reports whether the library is an Open MPI 4 that is certain to speak only PMIx.
func lacksPMI(path string) bool {
	plugins := clientPlugins(path)
	return namedLikeOpenMPI(path) && len(plugins) > 0 && !slices.ContainsFunc(plugins, isPMIPlugin)
}

// clientPlugins names the plug-ins with which the Open MPI at path talks to launchers. Version 5 and static builds have none.
func clientPlugins(path string) (names []string) {
	if !filepath.IsAbs(path) {
		return nil
	}
	for _, dir := range []string{"openmpi", "openmpi/lib/openmpi3"} { // the second is Debian's
		files, _ := os.ReadDir(filepath.Join(filepath.Dir(path), dir))
		for _, file := range files {
			if name, ok := strings.CutPrefix(file.Name(), "mca_pmix_"); ok {
				names = append(names, strings.TrimSuffix(name, ".so"))
			}
		}
	}
	return names
}

func isPMIPlugin(name string) bool {
	return name == "s1" || name == "s2" || name == "cray" || name == "flux" && os.Getenv("FLUX_JOB_ID") != ""
}

// links reports whether the file at path needs a library whose name begins so.
func links(path, library string) bool {
	if !filepath.IsAbs(path) {
		return false
	}
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	needed, _ := file.ImportedLibraries()
	return slices.ContainsFunc(needed, func(name string) bool { return strings.HasPrefix(name, library) })
}
