package mpi

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestGist(t *testing.T) {
	const stack = "Other MPI error, error stack: internal_Scan(9)..: MPI_Scan() failed MPIR_Scan_impl(7): "
	for text, want := range map[string]string{
		"MPI_ERR_OTHER: known error": "MPI_ERR_OTHER: known error",
		stack + "not usable":         "not usable",
		stack + "MPIR_Bcas":          "its message ends before the cause",
	} {
		assert.Equal(t, want, Error(text).Gist())
	}
}
