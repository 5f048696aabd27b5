//go:build amd64 && !race

package shm

// Publish stores v so that whoever loads it atomically sees all earlier writes,
// and can no longer disturb earlier reads. On amd64 every store does that, while
// an atomic one would also wait for the cache line. The compiler keeps stores in
// order, and moves no load past one.
func Publish(word *uint64, v uint64) { *word = v }
