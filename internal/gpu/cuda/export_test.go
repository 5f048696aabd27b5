package cuda

import "iter"

// The tests are in another package, since the doubles' package imports this one.

// PTX is the embedded module.
var PTX = ptx

// OldestCapability is its target.
const OldestCapability = oldestCapability

// Codes yields each result code that the binding knows, with its names in the platforms' headers.
func Codes() iter.Seq2[int, [2]string] {
	return func(yield func(int, [2]string) bool) {
		for code, c := range causes {
			if !yield(code, c.names) {
				return
			}
		}
		yield(codeNotReady, [2]string{"CUDA_ERROR_NOT_READY", "hipErrorNotReady"})
	}
}

// KernelNames returns the kernels that the binding asks the driver for.
func KernelNames() map[string]bool {
	names := map[string]bool{}
	for _, name := range new(functions).names() {
		names[name] = true
	}
	return names
}
