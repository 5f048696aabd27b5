package dl

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// OpenOrWheel is [Open] for a library that pip may have installed, which is all that many GPU machines have.
// Where the loader does not know the names, it looks for the first in the folders site-packages/nvidia/*/lib.
func OpenOrWheel(variable string, names ...string) (Library, error) {
	keepOutput()
	return Open(variable, slices.Concat(names, inWheels(names[0]))...)
}

// inWheels runs no Python, since a rank of an MPI job had better not start a process. It looks in
// PYTHONPATH, in the active environments, and beside each folder of the PATH.
func inWheels(name string) (paths []string) {
	look := func(dir, pattern string) {
		// What is loaded must not depend on the folder that the program runs in.
		if !filepath.IsAbs(dir) {
			return
		}
		matches, _ := fs.Glob(os.DirFS(dir), pattern+"nvidia/*/lib/"+name)
		for _, match := range matches {
			paths = append(paths, filepath.Join(dir, match))
		}
	}
	for _, dir := range filepath.SplitList(os.Getenv("PYTHONPATH")) {
		look(dir, "")
	}
	for _, prefix := range pythonPrefixes() {
		look(prefix, "lib*/python3*/*-packages/") // Debian has dist-packages, and Red Hat lib64
	}
	return paths
}

func pythonPrefixes() []string {
	home, _ := os.UserHomeDir()
	candidates := []string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX"), filepath.Join(home, ".local")}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		candidates = append(candidates, filepath.Dir(filepath.Clean(dir)))
	}
	var prefixes []string
	for _, prefix := range candidates {
		if !slices.Contains(prefixes, prefix) {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}
