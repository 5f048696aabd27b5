package stamp_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/bench/internal/output/stamp"
)

func TestOnlyAnUntouchedFileIsIntact(t *testing.T) {
	page, path := string(stamp.Markup([]byte("<p>results</p>\n"))), filepath.Join(t.TempDir(), "page.html")
	assert.False(t, stamp.Intact(path))
	for content, want := range map[string]bool{
		page: true,
		strings.Replace(page, "results", "Results", 1): false,
		page + "<p>":        false,
		page[:len(page)-20]: false,
		"<p>somebody's</p>": false,
	} {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o666))
		assert.Equal(t, want, stamp.Intact(path), content)
	}
}
