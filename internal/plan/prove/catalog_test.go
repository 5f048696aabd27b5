package prove_test

import (
	"iter"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/algo/bruck"
	"github.com/tutti-hpc/tutti/internal/plan/catalog"
	"github.com/tutti-hpc/tutti/internal/plan/prove"
)

func upTo(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range n {
			if !yield(i + 1) {
				return
			}
		}
	}
}

func TestCatalogue(t *testing.T) {
	ranks := 33
	if testing.Short() {
		ranks = 9
	}
	for _, alg := range append(catalog.All(), bruck.AlltoallRadix(3), bruck.AlltoallRadix(4), bruck.AlltoallRadix(16)) {
		t.Run(string(alg.Collective)+"/"+alg.Name, func(t *testing.T) {
			t.Parallel()
			finding, checked := prove.Smallest(alg, upTo(ranks))
			require.Nil(t, finding, "%v", finding)
			require.Greater(t, checked, ranks)
		})
	}
}
