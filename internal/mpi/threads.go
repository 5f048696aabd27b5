package mpi

import "regexp"

// Open MPI up to 4.1.6, and 5.0 up to 5.0.3, tell UCX that one thread makes all calls unless the level is
// MULTIPLE. UCX then leaves out the flush that a change of thread needs, which can corrupt data on InfiniBand.
var ignoresSerialized = regexp.MustCompile(`Open MPI v([1-3]\.|4\.0\.|4\.1\.[0-6](\D|$)|5\.0\.[0-3](\D|$))`)

// safeLevel returns the lowest level, from the wanted one up, at which goroutines may take turns in the library.
func safeLevel(lib Library, wanted Threads) Threads {
	if ignoresSerialized.MatchString(lib.Version) {
		return Multiple
	}
	return max(wanted, Serialized)
}
