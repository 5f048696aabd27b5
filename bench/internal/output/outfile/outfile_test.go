package outfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func use(t *testing.T, path string, overwrite bool, writes ...string) {
	t.Helper()
	f, err := Reserve(path, overwrite)
	require.NoError(t, err)
	for _, text := range writes {
		_, err := io.WriteString(f, text)
		require.NoError(t, err)
	}
	require.NoError(t, f.Close())
}

func TestFileChangesOnlyWhenAskedAndWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "result")
	content := func() string {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(data)
	}
	use(t, path, false)
	assert.NoFileExists(t, path)

	use(t, path, false, "a long first result")
	_, err := Reserve(path, false)
	require.ErrorContains(t, err, "--force")
	use(t, path, true)
	assert.Equal(t, "a long first result", content())

	use(t, path, true, "new", " one")
	assert.Equal(t, "new one", content())
}

func TestUnusablePaths(t *testing.T) {
	_, err := Reserve(t.TempDir(), true)
	require.ErrorContains(t, err, "is a folder")
	_, err = Reserve(filepath.Join(t.TempDir(), "missing", "result"), false)
	require.ErrorContains(t, err, "cannot write")
}

func TestCloseAsReplacesTheFileBehindALink(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "result"), filepath.Join(dir, "link")
	use(t, path, false, "old")
	require.NoError(t, os.Symlink(path, link))
	f, err := Reserve(link, true)
	require.NoError(t, err)
	_, err = io.WriteString(f, "shuffled")
	require.NoError(t, err)
	require.NoError(t, f.CloseAs([]byte("sorted")))

	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "sorted", string(content))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 2)
}

func TestReplaceKeepsPermissions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "manifest")
	require.NoError(t, Replace(path, []byte("first")))
	require.NoError(t, os.Chmod(path, 0o660))
	before, err := os.Stat(path)
	require.NoError(t, err)
	require.NoError(t, Replace(path, []byte("second")))
	after, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, before.Mode(), after.Mode())
	assert.EqualValues(t, len("second"), after.Size())
}

func TestWriteAllWritesAllOrNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	output := func(path, content string) Output {
		return Output{path, func() ([]byte, error) { return []byte(content), nil }}
	}
	require.NoError(t, WriteAll([]Output{output("plots/a", "one")}, false, nil))
	require.NoError(t, WriteAll([]Output{output("plots/a", "one"), output("plots/b", "one")}, false, nil))
	assert.FileExists(t, "plots/b")

	unwanted := Output{"plots/c", func() ([]byte, error) { return nil, errors.New("drawn before all were checked") }}
	changed := []Output{unwanted, output("plots/a", "two"), output("plots/b", "two")}
	require.ErrorContains(t, WriteAll(changed, false, nil), "plots/a exists")
	require.ErrorContains(t, WriteAll(changed, true, []string{"./plots/b"}), "plots/b is one of the inputs")
	assert.NoFileExists(t, "plots/c")
	require.NoError(t, WriteAll([]Output{output("plots/a", "one")}, false, nil), "it is as it was")

	require.NoError(t, WriteAll(changed[1:], true, nil))
	content, err := os.ReadFile("plots/a")
	require.NoError(t, err)
	assert.Equal(t, "two", string(content))
}
