package mpi

import (
	"fmt"
	"regexp"
	"runtime"
)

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

// needsOneThread reports whether only the thread that started the running library can safely call it.
func (o object) needsOneThread(lib Library) (yes bool) {
	if isOpenMPI(lib) && lib.Threads < safeLevel(lib, Single) {
		// Open MPI drops the variables of a layer that it has not selected.
		o.withControls(lib, func(c controls) { yes = c.has("pml_ucx_priority") && !c.has("pml_ob1_priority") })
	}
	return yes
}

// keepToThread ties the calling goroutine to the thread that started MPI, and has every other thread refused.
func keepToThread() error {
	runtime.LockOSThread()
	if !onMainThread() {
		runtime.UnlockOSThread()
		return oneThreadError("this goroutine has left that thread")
	}
	confine()
	return nil
}

// oneThreadAdvice is for whoever has started MPI.
var oneThreadAdvice = "ask MPI_Init_thread for MPI_THREAD_MULTIPLE, or call runtime.LockOSThread before it and use Tutti on that goroutine alone"

func oneThreadError(finding string) error {
	lib, _ := Current()
	return fmt.Errorf("%s runs on UCX at %v, where a call from any thread but the one that started MPI can corrupt data, and %s: %s",
		lib.Version, lib.Threads, finding, oneThreadAdvice)
}

// SparedLevel returns the level at which collective.Run starts the library by default, if its messages are
// slower there than at the level that it runs at. Open MPI takes locks above SINGLE, and the others only at MULTIPLE.
func (l Library) SparedLevel() (level Threads, slower bool) {
	return safeLevel(l, Serialized), isOpenMPI(l) && l.Threads == Single
}
