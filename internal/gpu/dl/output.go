package dl

import "sync"

var flushing, diverting sync.Once

// keepOutput makes C's standard output write each line at once. NCCL and NVSHMEM log there,
// and a Go program exits without flushing it, so a file or a pipe would lose their last words.
func keepOutput() { flushing.Do(flushLines) }

// PrintToStderr sends what C libraries print to standard error, for a command whose standard
// output is its results. It must come before they are opened, since NCCL remembers the stream.
func PrintToStderr() { diverting.Do(printToStderr) }
