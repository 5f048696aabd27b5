package gputest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
)

// Compile builds a shared library of that name from C or C++ sources, and returns its path. It is kept in
// the kit, under a hash of the flags, the sources, and the headers beside them or in a folder given as "-I", "DIR".
func Compile(t testing.TB, name string, sources []string, flags ...string) string {
	t.Helper()
	kit := Kit(t)
	compiler := "cc"
	if slices.ContainsFunc(sources, func(s string) bool { return filepath.Ext(s) != ".c" }) {
		compiler = "c++"
	}
	if _, err := exec.LookPath(compiler); err != nil {
		mpitest.Skip(t, "the GPU tests need the compiler "+compiler)
	}
	// With -Bsymbolic and no unique symbols, two copies in a process share nothing.
	args := slices.Concat([]string{"-shared", "-fPIC", "-O1", "-Wall", "-pthread", "-Wl,-Bsymbolic"}, kit.Flags(), sources, flags, []string{"-ldl"})
	path := filepath.Join(kit.Dir, "built", fingerprint(t, kit, sources, args), name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))

	// The tests of several packages run at once, and one of them builds.
	lock := flock.New(path + ".lock")
	require.NoError(t, lock.Lock())
	defer lock.Close()
	if _, err := os.Stat(path); err != nil {
		output, err := exec.Command(compiler, append(args, "-o", path+".new")...).CombinedOutput()
		require.NoError(t, err, "%s", output)
		require.NoError(t, os.Rename(path+".new", path))
	}
	return path
}

func fingerprint(t testing.TB, kit Files, sources, args []string) string {
	t.Helper()
	files := append([]string{filepath.Join(kit.Dir, "installed")}, sources...)
	var folders []string
	for _, source := range sources {
		folders = append(folders, filepath.Dir(source))
	}
	for i, arg := range args {
		if arg == "-I" {
			folders = append(folders, args[i+1])
		}
	}
	for _, folder := range slices.Compact(folders) {
		entries, err := os.ReadDir(folder)
		require.NoError(t, err)
		for _, e := range entries {
			if ext := filepath.Ext(e.Name()); ext == ".h" || ext == ".cu" || ext == ".cc" {
				files = append(files, filepath.Join(folder, e.Name()))
			}
		}
	}
	// Checkouts with the same sources share what is built.
	hash := sha256.New()
	fmt.Fprintln(hash, strings.ReplaceAll(strings.Join(args, "\x00"), filepath.Join(ownDir, "..", "..", ".."), ""))
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		fmt.Fprintf(hash, "%s %d %s", filepath.Base(file), len(content), content)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:12])
}
