//go:build !cgo || !linux

package nvshmem

import (
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/gpu/dl"
)

// No library opens, so nothing here is reached.

type functions struct{}

func bind(dl.Library) (functions, string) { panic(dl.ErrNoCgo) }

func (functions) version() (int, int, int)      { panic(dl.ErrNoCgo) }
func (functions) id() *id                       { panic(dl.ErrNoCgo) }
func (functions) newID() int                    { panic(dl.ErrNoCgo) }
func (functions) init(int, int) int             { panic(dl.ErrNoCgo) }
func (functions) status() status                { panic(dl.ErrNoCgo) }
func (functions) do(request) (cuda.Ptr, status) { panic(dl.ErrNoCgo) }
