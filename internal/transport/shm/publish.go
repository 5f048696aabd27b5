//go:build !amd64 || race

package shm

import "sync/atomic"

// Publish stores v so that whoever loads it atomically sees all earlier writes,
// and can no longer disturb earlier reads.
func Publish(word *uint64, v uint64) { atomic.StoreUint64(word, v) }
