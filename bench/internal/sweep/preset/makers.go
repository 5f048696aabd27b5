package preset

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tutti-hpc/tutti/bench/internal/launch"
)

// openMPI is what ompi_info says of the component "tuned".
type openMPI string

const (
	tuned = "OMPI_MCA_coll_tuned_"
	// ringSegment is the bytes in a segment of the segmented ring, as in Open MPI's own rules. With the default of 0 it is the plain ring.
	ringSegment = 1 << 20
)

func (openMPI) variable(collective string) string { return tuned + collective + "_algorithm" }

func (o openMPI) algorithms(collective string) ([]string, error) {
	return matches(`:coll_tuned_`+collective+`_algorithm:enumerator:value:[1-9]\d*:(\S+)`, string(o)), nil
}

func (o openMPI) support(collective, algorithm string) launch.Settings {
	settings := launch.Settings{
		{Name: tuned + "use_dynamic_rules", Value: "1"},
		// Otherwise han, hcoll or ucc may take the call, and a file of rules overrides the choice.
		{Name: tuned + "priority", Value: "100"},
		{Name: tuned + "dynamic_rules_filename"},
	}
	if algorithm == "segmented_ring" {
		settings = append(settings, launch.Setting{Name: o.variable(collective) + "_segmentsize", Value: strconv.Itoa(ringSegment)})
	}
	return settings
}

// mpich returns what mpivars says of the variables, with a setting in force. It fails if the library does not know the value.
type mpich func(launch.Settings) (string, error)

// mpichAlgorithms has those of MPICH 4.0 to 5.0, less "nb", which each collective has. They cannot be read from
// mpivars, which runs the lines of a variable's help together or prints only the first.
var mpichAlgorithms = map[string]string{
	"allreduce":            "smp recursive_doubling recursive_multiplying reduce_scatter_allgather k_reduce_scatter_allgather tree recexch ring",
	"alltoall":             "brucks k_brucks pairwise pairwise_sendrecv_replace scattered",
	"alltoallv":            "pairwise_sendrecv_replace scattered",
	"allgather":            "brucks k_brucks recursive_doubling ring recexch_doubling recexch_halving",
	"allgatherv":           "brucks recursive_doubling ring",
	"reduce_scatter":       "noncommutative pairwise recursive_doubling recursive_halving",
	"reduce_scatter_block": "noncommutative pairwise recursive_doubling recursive_halving",
	"bcast":                "binomial smp scatter_recursive_doubling_allgather scatter_ring_allgather pipelined_tree tree",
	"reduce":               "binomial smp reduce_scatter_gather",
	"gather":               "binomial",
	"gatherv":              "linear",
	"scatter":              "binomial",
	"scatterv":             "linear",
	"scan":                 "smp recursive_doubling",
	"exscan":               "recursive_doubling",
	"barrier":              "smp dissemination k_dissemination recexch",
}

// rabenseifner is MPICH's name for that allreduce.
const rabenseifner = "reduce_scatter_allgather"

func (mpich) variable(collective string) string {
	return "MPIR_CVAR_" + strings.ToUpper(collective) + "_INTRA_ALGORITHM"
}

// algorithms keeps those with which the library starts, and then reports another value than 0, its own choice.
func (m mpich) algorithms(collective string) ([]string, error) {
	variable := m.variable(collective)
	if listing, err := m(launch.Settings{{Name: variable}}); err != nil || !strings.Contains(listing, variable) {
		return nil, err
	}
	names := strings.Fields(mpichAlgorithms[collective] + " nb")
	var trials sync.WaitGroup
	for i, name := range names {
		trials.Go(func() {
			if listing, err := m(launch.Settings{{Name: variable, Value: name}}); err != nil || matches(variable+` *=([1-9])`, listing) == nil {
				names[i] = ""
			}
		})
	}
	trials.Wait()
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), nil
}

func (mpich) support(_, algorithm string) launch.Settings {
	fallback := "error"
	if algorithm == rabenseifner {
		// MPICH could not start, since it makes shorter allreduces of its own. Replaced knows the condition.
		fallback = "silent"
	}
	return launch.Settings{{Name: "MPIR_CVAR_DEVICE_COLLECTIVES", Value: "none"}, {Name: "MPIR_CVAR_COLLECTIVE_FALLBACK", Value: fallback}}
}

// intel returns what impi_info says of a variable. Intel MPI's algorithms have numbers, and 0 is its own choice.
type intel func(variable string) (string, error)

func (intel) variable(collective string) string { return "I_MPI_ADJUST_" + strings.ToUpper(collective) }

func (i intel) algorithms(collective string) ([]string, error) {
	if collective == "sendrecv" {
		return nil, nil
	}
	help, err := i(i.variable(collective))
	var numbers []string
	for _, text := range matches(`range: 0-(\d+)`, help) {
		last, _ := strconv.Atoi(text)
		for n := range last {
			numbers = append(numbers, strconv.Itoa(n+1))
		}
	}
	return numbers, err
}

func (intel) support(string, string) launch.Settings { return nil }

// matches returns what the pattern's one group matches, each time.
func matches(pattern, text string) []string {
	var found []string
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}
