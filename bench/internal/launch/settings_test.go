package launch

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

func TestParseSetting(t *testing.T) {
	got, err := ParseSetting("GODEBUG=a=1,b=2 $c")
	require.NoError(t, err)
	assert.Equal(t, Setting{"GODEBUG", "a=1,b=2 $c"}, got)
	for _, text := range []string{"A", "=1", "1A=1", "A B=1", "-x=1", "A=\xff"} {
		_, err := ParseSetting(text)
		assert.Error(t, err, text)
	}
}

func TestSettings(t *testing.T) {
	s := Settings{{"A", "new one"}, {"B", ""}, {"OMPI_MCA_x", "1"}}
	assert.Equal(t, "A='new one' B= OMPI_MCA_x=1", s.String())
	assert.Equal(t, []string{"AB=kept", "A=new one", "OMPI_MCA_x=1"}, s.Apply([]string{"A=old", "AB=kept", "B=old", "B="}))

	l := Launcher{Words: []string{"mpirun"}, MPI: mpi.Installation{Family: mpi.OpenMPI}}
	assert.Equal(t, []string{"mpirun", "-x", "A"}, l.Exporting(s).Words)
	l.MPI.Family = mpi.MPICH
	assert.Equal(t, []string{"mpirun"}, l.Exporting(s).Words)
}
