package launch

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

func TestCommand(t *testing.T) {
	for _, test := range []struct {
		launcher string
		family   mpi.Family
		ranks    int
		host     Host
		want     string
		added    int
	}{
		{"mpirun", mpi.OpenMPI, 2, Host{Cores: 2}, "mpirun -n 2 prog", 0},
		{"mpirun", mpi.OpenMPI, 3, Host{Root: true, Cores: 2}, "mpirun --allow-run-as-root --oversubscribe -n 3 prog", 2},
		{"mpirun -oversubscribe", mpi.OpenMPI, 3, Host{Cores: 2}, "mpirun -oversubscribe -n 3 prog", 0},
		{"mpirun --hostfile=h", mpi.OpenMPI, 64, Host{Cores: 2}, "mpirun --hostfile=h -n 64 prog", 0},
		{"mpirun", mpi.OpenMPI, 64, Host{}, "mpirun -n 64 prog", 0},
		{"mpiexec", mpi.MPICH, 3, Host{Root: true, Cores: 2}, "mpiexec -n 3 prog", 0},
		{"srun", "", 0, Host{Cores: 2}, "srun prog", 0},
	} {
		l := Launcher{Words: strings.Fields(test.launcher), MPI: mpi.Installation{Family: test.family}}
		words, added := l.Command(test.ranks, test.host, []string{"prog"})
		assert.Equal(t, test.want, Quote(words))
		assert.Len(t, added, test.added, test.want)
	}
}

func TestHasCount(t *testing.T) {
	for command, want := range map[string]bool{
		"mpirun -np 4": true, "srun -n4": true, "srun --ntasks=4": true,
		"mpirun": false, "srun -N 2": false, "nice -n 5 mpirun": false, "srun --ntasks-per-node 4": false,
	} {
		assert.Equal(t, want, Launcher{Words: strings.Fields(command)}.HasCount(), command)
	}
}

func TestParseExpandsNothing(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	program := "'" + self + "'"
	l, err := Parse(program + ` $HOME "a b" '$(date); x' *`)
	require.NoError(t, err)
	assert.Equal(t, []string{self, "$HOME", "a b", "$(date); x", "*"}, l.Words)

	for command, want := range map[string]string{
		program + "; date": "needs a shell", program + " > log": "needs a shell", program + ` "open`: "quotes",
		" ": "empty", "no-such-launcher": "no program",
	} {
		_, err := Parse(command)
		assert.ErrorContains(t, err, want, command)
	}
}

func TestQuote(t *testing.T) {
	assert.Equal(t, `a --b=1,2 'c d' '' 'it'\''s'`, Quote([]string{"a", "--b=1,2", "c d", "", "it's"}))
}
