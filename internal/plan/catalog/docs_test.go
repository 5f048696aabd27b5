package catalog_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/internal/plan/catalog"
	"github.com/tutti-hpc/tutti/plan"
)

// declaration matches an exported descriptor: doc comment, variable, name and collective.
var declaration = regexp.MustCompile(`((?://.*\n)+)var (\w+) = &plan.Algorithm\{\n\tName: +"(.*)",\n\tCollective: +plan\.(\w+)`)

// variables reads the sources under algo, and returns the Go name of each
// algorithm. It holds them to the catalogue, and their comments to their costs.
func variables(t *testing.T) map[*plan.Algorithm]string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(repository, "algo/*/*.go"))
	require.NoError(t, err)
	names := map[*plan.Algorithm]string{}
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, match := range declaration.FindAllStringSubmatch(string(source), -1) {
			collective := strings.NewReplacer("Reduction", "reduce", "ReduceScatter", "reduce_scatter").Replace(match[4])
			alg, err := catalog.Find(plan.Collective(strings.ToLower(collective)), match[3])
			require.NoError(t, err, "%s is not in the catalogue", file)
			assert.Contains(t, match[1], alg.Cost, "the doc comment in %s", file)
			names[alg] = filepath.Base(filepath.Dir(file)) + "." + match[2]
		}
	}
	require.Len(t, names, len(catalog.All()))
	return names
}

func needs(alg *plan.Algorithm) string {
	var list []string
	for i, text := range []string{"commutative operator", "power of two", "equal blocks"} {
		if alg.Needs&(1<<i) != 0 {
			list = append(list, text)
		}
	}
	return strings.Join(list, ", ")
}

func TestDocsListTheCatalogue(t *testing.T) {
	const begin, end = "<!-- generated: go test ./internal/plan/catalog -update -->\n", "<!-- end of generated part -->\n"
	names := variables(t)
	var tables strings.Builder
	for _, c := range catalog.Collectives() {
		fmt.Fprintf(&tables, "\n### %s\n\n| Name | In Go | How it works | Cost | Needs |\n|---|---|---|---|---|\n", c)
		for _, alg := range catalog.For(c) {
			fmt.Fprintf(&tables, "| [`%s`](../%s) | `%s` | %s | %s | %s |\n",
				alg.Name, examplePath(alg), names[alg], alg.Summary, alg.Cost, needs(alg))
		}
	}

	path := filepath.Join(repository, "docs/algorithms.md")
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	before, rest, _ := strings.Cut(string(page), begin)
	_, after, ok := strings.Cut(rest, end)
	require.True(t, ok, "the page has lost its markers")
	golden(t, path, before+begin+tables.String()+"\n"+end+after)
}

func TestDocsQuoteTheExample(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(repository, "docs/algorithms.md"))
	require.NoError(t, err)
	example, err := os.ReadFile(filepath.Join(repository, "plan/example_algorithm_test.go"))
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		assert.Contains(t, string(example), block[1])
	}
}
