package dl_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/gpu/dl"
)

const variable, name = "TUTTI_TEST_LIB", "libtutti-test.so.1"

// library builds one that has the function "present".
func library(t *testing.T, path string, flags ...string) string {
	t.Helper()
	if !dl.Supported {
		_, err := dl.Open(variable, name)
		require.ErrorIs(t, err, dl.ErrNoCgo)
		t.Skip(err)
	}
	source := filepath.Join(t.TempDir(), "library.c")
	require.NoError(t, os.WriteFile(source, []byte("void present(void) {}\n"), 0o600))
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
	output, err := exec.Command("cc", append([]string{"-shared", "-fPIC", "-o", path, source}, flags...)...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return path
}

func TestTheVariableWinsOverTheNames(t *testing.T) {
	dir := t.TempDir()
	usual, chosen := library(t, filepath.Join(dir, "usual.so")), library(t, filepath.Join(dir, "chosen.so"))
	lib, err := dl.Open(variable, name, usual)
	require.NoError(t, err)
	require.Equal(t, usual, lib.Path)
	require.NotZero(t, lib.Symbol("present"))
	require.Zero(t, lib.Symbol("absent"))

	t.Setenv(variable, chosen)
	lib, err = dl.Open(variable, usual)
	require.NoError(t, err)
	require.Equal(t, chosen, lib.Path)

	t.Setenv(variable, chosen+".typo")
	_, err = dl.Open(variable, usual)
	require.EqualError(t, err, variable+"="+chosen+".typo was not found")
}

func TestAbsentIsNotUnloadable(t *testing.T) {
	dir := t.TempDir()
	needed := library(t, filepath.Join(dir, "needed.so"))
	needy := library(t, filepath.Join(dir, "needy.so"), "-Wl,--no-as-needed", needed)
	require.NoError(t, os.Remove(needed))

	_, err := dl.Open(variable, name)
	require.ErrorIs(t, err, dl.ErrAbsent)
	require.ErrorContains(t, err, name+" was not found; "+variable)

	_, err = dl.Open(variable, needy, name)
	require.ErrorIs(t, err, dl.ErrUnloadable)
	require.ErrorContains(t, err, needed)

	_, err = dl.Open(variable, dir)
	require.ErrorIs(t, err, dl.ErrUnloadable)
}

func TestFindsWheels(t *testing.T) {
	built := library(t, filepath.Join(t.TempDir(), name))
	for _, c := range []struct{ setting, value, packages string }{
		{"PYTHONPATH", "extra", "extra"},
		{"VIRTUAL_ENV", "my [env]", "my [env]/lib/python3.12/site-packages"},
		{"CONDA_PREFIX", "conda", "conda/lib64/python3.9/site-packages"},
		{"HOME", "home", "home/.local/lib/python3.11/site-packages"},
		{"PATH", "local/bin", "local/lib/python3.10/dist-packages"},
	} {
		t.Run(c.setting, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, c.packages, "nvidia/test/lib", name)
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
			require.NoError(t, os.CopyFS(filepath.Dir(path), os.DirFS(filepath.Dir(built))))

			t.Chdir(dir)
			t.Setenv(c.setting, c.value)
			_, err := dl.OpenOrWheel(variable, name)
			require.ErrorIs(t, err, dl.ErrAbsent, "a relative folder is passed over")

			t.Setenv(c.setting, filepath.Join(dir, c.value))
			lib, err := dl.OpenOrWheel(variable, name)
			require.NoError(t, err)
			require.Equal(t, path, lib.Path)
		})
	}
}

func TestWhatALibraryPrintsOutlivesTheProcess(t *testing.T) {
	if os.Getenv(variable) != "" {
		_, err := dl.OpenOrWheel(variable, name)
		require.NoError(t, err)
		syscall.Exit(0) // as a program does; under the race detector, os.Exit would go through C
	}
	source := filepath.Join(t.TempDir(), "speak.c")
	require.NoError(t, os.WriteFile(source, []byte(`#include <stdio.h>
__attribute__((constructor)) void speak(void) { puts("last words"); }`), 0o600))
	t.Setenv(variable, library(t, filepath.Join(t.TempDir(), name), source))
	output, err := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$").Output()
	require.NoError(t, err)
	require.Contains(t, string(output), "last words")
}
