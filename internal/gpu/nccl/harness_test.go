package nccl

import (
	"context"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/gpu/bootstrap"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/testkit/gputest"
)

// patience ends a test that hangs, and is no limit for a slow machine.
const patience = time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// gpus returns the devices of new doubles.
func gpus(t *testing.T, build gputest.NCCLBuild, n int, faults ...string) (devices []*cuda.Device) {
	t.Helper()
	platform := cuda.CUDA
	if build == gputest.RCCL {
		platform = cuda.HIP
	}
	gputest.Use(t, platform)
	gputest.UseNCCL(t, build, faults...)
	for i := range n {
		devices = append(devices, must(must(cuda.Load(platform)).Open(i)))
	}
	return devices
}

// A rank is a communicator with a stream.
type rank struct {
	*Comm
	stream *cuda.Stream
}

// connect makes ranks that one goroutine drives.
func connect(t *testing.T, mode Mode, devices []*cuda.Device) (ranks []rank) {
	t.Helper()
	comms, err := Connect(t.Context(), bootstrap.Team{Timeout: patience}, mode, devices...)
	require.NoError(t, err)
	for i, c := range comms {
		ranks = append(ranks, rank{c, must(devices[i].NewStream())})
		t.Cleanup(func() { require.NoError(t, c.Close()) })
	}
	return ranks
}

// group prepares each rank's call.
func group(t *testing.T, ranks []rank, call func(rank) Call) *Prepared {
	t.Helper()
	var all []*Prepared
	for _, r := range ranks {
		p, err := r.Prepare(call(r), r.stream)
		require.NoError(t, err)
		all = append(all, p)
	}
	return Together(all...)
}

func run(ctx context.Context, p *Prepared) error {
	if err := p.Start(ctx); err != nil {
		return err
	}
	return p.Wait(ctx)
}

// members runs f on a goroutine for each member of a team, and returns their errors.
func members(n int, f func(bootstrap.Team) error) []error {
	errs, boxes := make([]error, n), make([]chan string, n*n)
	for i := range boxes {
		boxes[i] = make(chan string, 1)
	}
	var all sync.WaitGroup
	for own := range n {
		all.Go(func() {
			errs[own] = f(bootstrap.Team{Rank: own, Timeout: patience, Exchange: func(text string) (texts []string, _ error) {
				for peer := range n {
					boxes[own*n+peer] <- text
				}
				for peer := range n {
					texts = append(texts, <-boxes[peer*n+own])
				}
				return texts, nil
			}})
		})
	}
	all.Wait()
	return errs
}

func bytesOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}

func upload[T any](r rank, values []T) cuda.Ptr {
	p := must(r.device.Alloc(len(bytesOf(values))))
	return must(p, r.stream.Upload(p, bytesOf(values)))
}

func download[T any](r rank, p cuda.Ptr, n int) []T {
	values := make([]T, n)
	return must(values, r.stream.Download(bytesOf(values), p))
}
