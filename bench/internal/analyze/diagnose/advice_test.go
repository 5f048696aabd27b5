package diagnose_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The manual names the vendor's page for each setting, so that none can be made up.
func TestManualHasEverySettingAndKind(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/diagnose.md")
	require.NoError(t, err)
	paths, err := filepath.Glob("*.go")
	require.NoError(t, err)
	named := regexp.MustCompile(`\b((?:NCCL|UCX|FI)_[A-Z0-9_]+)|(?:kind: +|\.kind = |\.kind, a\.title = )"([a-z0-9-]+)"`)
	count := 0
	for _, path := range paths {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, m := range named.FindAllStringSubmatch(string(source), -1) {
			if !strings.HasSuffix(path, "_test.go") {
				require.True(t, strings.Contains(string(manual), "`"+m[1]+m[2]+"`"), "%s in %s", m[1]+m[2], path)
				count++
			}
		}
	}
	require.Greater(t, count, 50)
}
