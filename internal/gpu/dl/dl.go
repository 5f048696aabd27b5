// Package dl opens the GPU vendors' shared libraries at run time, and tells one that is absent
// from one that is there and does not load.
package dl

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/fault"
)

// The reasons why [Open] fails.
var (
	ErrAbsent     = errors.New("not found")
	ErrUnloadable = errors.New("cannot be loaded")
	ErrNoCgo      = errors.New("this build cannot load GPU libraries: build on Linux, with a C compiler and CGO_ENABLED=1")
)

// Library is an open shared library. Its symbols stay out of the global scope, and it is never closed.
type Library struct {
	handle unsafe.Pointer
	Path   string // of the file that was loaded
}

// Open opens the library that the environment variable names, or else the first of names that exists.
func Open(variable string, names ...string) (Library, error) {
	if !Supported {
		return Library{}, ErrNoCgo
	}
	if path := os.Getenv(variable); path != "" {
		lib, err := openOne(path)
		if err != nil {
			err = fmt.Errorf("%s=%w", variable, err)
		}
		return lib, err
	}
	for _, name := range names {
		if lib, err := openOne(name); !errors.Is(err, ErrAbsent) {
			return lib, err
		}
	}
	return Library{}, fault.Advise(fmt.Errorf("%s was %w", names[0], ErrAbsent), variable+" gives its path")
}

func openOne(name string) (Library, error) {
	lib, why := open(name)
	switch {
	case lib.handle != nil:
		return lib, nil
	// The loader's message starts with the file that it misses, which may be one that the library needs.
	case strings.HasPrefix(why, name+": ") && strings.HasSuffix(why, "No such file or directory"):
		return lib, fmt.Errorf("%s was %w", name, ErrAbsent)
	default:
		return lib, fmt.Errorf("%s is there, but %w: %s", name, ErrUnloadable, why)
	}
}

// Symbol returns the address of a function, or 0 if the library lacks it.
func (l Library) Symbol(name string) uintptr { return symbol(l.handle, name) }

// Handle returns what C's dlsym takes.
func (l Library) Handle() unsafe.Pointer { return l.handle }
