// Package gpu runs the collectives of package collective on buffers in the memory
// of a GPU, with the same algorithms, operators and call options.
//
// The CUDA driver, HIP, NCCL and RCCL are loaded when they are first needed, so
// nothing of them has to be present when a program is built. What cannot run
// on the device is an error that says why. Only an average by RCCL leaves work to
// the CPU, which widens its terms and divides its sums.
//
// # Rules
//
// Those of package collective hold: all ranks make the same collectives in the
// same order, the destination comes before the source, lengths must fit exactly,
// and one buffer passed as both means in place.
//
// A call begins after the work that is queued on [Comm.Stream], and returns when
// its result is in device memory. One goroutine at a time may use a communicator,
// for sending and receiving too.
//
// # Failure
//
// After a failed transfer, an error of the device, a time-out or a cancelled
// context the communicator is dead, and every later collective on it returns an
// error. The buffers of the failed call must not be used again. [Comm.Close] frees
// what no peer, no stream and no MPI can still be using, and leaves the rest to the
// end of the process. The communicator that [Open] was given lives on.
package gpu
