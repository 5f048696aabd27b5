//go:build cgo

package mpi

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// withExitHandler loads a library whose exit handler adds a dot to a file.
func withExitHandler(t *testing.T) (library object, file string) {
	t.Helper()
	path, file := filepath.Join(t.TempDir(), "libleave.so"), filepath.Join(t.TempDir(), "left")
	output, err := exec.Command("cc", "-shared", "-fPIC", `-DPATH="`+file+`"`, "-o", path, "testdata/leave.c").CombinedOutput()
	require.NoError(t, err, "%s", output)
	library, err = open(path, false)
	require.NoError(t, err)
	return library, file
}

func TestOnlyOneLibraryRunsItsExitHandlerAndOnlyOnce(t *testing.T) {
	library, file := withExitHandler(t)
	_, bystanders := withExitHandler(t)
	for range 2 {
		terminateLibrary(library.symbol("anchor"))
		dots, err := os.ReadFile(file)
		require.NoError(t, err)
		require.Equal(t, ".", string(dots))
	}
	require.NoFileExists(t, bystanders)
}
