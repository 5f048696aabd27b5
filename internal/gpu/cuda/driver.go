// Package cuda binds the CUDA driver API, and HIP behind the same types. The library is loaded at run
// time, so nothing of either is needed to build.
//
// Every call makes its device current on the thread that it runs on, so any goroutine may make any call.
// Nothing is freed by a finalizer, since freeing can wait for the whole device.
package cuda

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tutti-hpc/tutti/internal/fault"
	"github.com/tutti-hpc/tutti/internal/gpu/dl"
)

// Platform is a vendor's way to its GPUs.
type Platform uint8

// The platforms.
const (
	CUDA Platform = iota
	HIP
)

// The environment variables that give the path of each platform's library.
const (
	CUDAVariable = "TUTTI_CUDA_LIB"
	HIPVariable  = "TUTTI_HIP_LIB"
)

var platforms = [...]struct {
	name, vendorName, variable string
	libraries, visibility      []string
}{
	CUDA: {"cuda", "CUDA", CUDAVariable, []string{"libcuda.so.1"}, []string{"CUDA_VISIBLE_DEVICES"}},
	HIP: {
		"rocm", "HIP", HIPVariable,
		[]string{"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "/opt/rocm/lib/libamdhip64.so"},
		[]string{"HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"},
	},
}

// String returns "cuda" or "rocm".
func (p Platform) String() string { return platforms[p].name }

// Variable returns the environment variable that gives the path of the platform's library.
func (p Platform) Variable() string { return platforms[p].variable }

func (p Platform) vendorName() string { return platforms[p].vendorName }

// oldestCUDA is the version of the NVRTC that makes the kernels' PTX.
const oldestCUDA = 12000

// Driver is a platform's library, started and with at least one device.
type Driver struct {
	Platform Platform
	Path     string // of the library
	Version  string // such as "CUDA 12.4 (driver 550.54.15)" or "HIP 6.3"
	Devices  []Info

	native nativeDriver
	mu     sync.Mutex
	opened map[int]*Device
}

var drivers struct {
	sync.Mutex
	byPath [len(platforms)]map[string]*Driver
}

// Load returns the platform's driver, which is the same at each call. It creates no context.
func Load(p Platform) (*Driver, error) {
	lib, err := dl.Open(p.Variable(), platforms[p].libraries...)
	if errors.Is(err, dl.ErrAbsent) {
		return nil, fmt.Errorf("%w for %s: %w", ErrNoDriver, p.vendorName(), err)
	} else if err != nil {
		return nil, err
	}
	drivers.Lock()
	defer drivers.Unlock()
	if d := drivers.byPath[p][lib.Path]; d != nil {
		return d, nil
	}
	d := &Driver{Platform: p, Path: lib.Path, opened: map[int]*Device{}}
	if err := d.start(lib); err != nil {
		return nil, fmt.Errorf("%s: %w", lib.Path, err)
	}
	if drivers.byPath[p] == nil {
		drivers.byPath[p] = map[string]*Driver{}
	}
	drivers.byPath[p][lib.Path] = d
	return d, nil
}

func (d *Driver) start(lib dl.Library) error {
	var missing string
	if d.native, missing = bind(lib, d.Platform); missing != "" {
		if lib.Symbol([...]string{CUDA: "cuInit", HIP: "hipInit"}[d.Platform]) == 0 {
			return fmt.Errorf("%w: it is not %s's library, since it lacks %s", dl.ErrUnloadable, d.Platform.vendorName(), missing)
		}
		return fmt.Errorf("%w: it lacks %s", ErrOldDriver, missing)
	}
	version, count, code := d.native.start()
	if code == codeNoDevice || code == 0 && count == 0 {
		return fmt.Errorf("the driver finds %w%s", ErrNoDevice, d.Platform.hidden())
	} else if code != 0 {
		return d.explain(code)
	}
	d.Version = fmt.Sprintf("CUDA %d.%d%s", version/1000, version%1000/10, release(lib.Path))
	if d.Platform == HIP {
		d.Version = fmt.Sprintf("HIP %d.%d", version/10_000_000, version/100_000%100)
	} else if version < oldestCUDA {
		return fault.Advise(fmt.Errorf("%w: it is for %s", ErrOldDriver, d.Version), fmt.Sprintf("install one for CUDA %d.0 or later", oldestCUDA/1000))
	}
	for i := range count {
		info, code := d.native.describe(i)
		if code != 0 {
			return fmt.Errorf("cannot describe GPU %d: %w", i, d.explain(code))
		}
		d.Devices = append(d.Devices, info)
	}
	return nil
}

// release names the driver as nvidia-smi does, if it can. No function tells that, but the file behind libcuda.so.1 is named after it.
func release(path string) string {
	file, _ := filepath.EvalSymlinks(path)
	number, found := strings.CutPrefix(filepath.Base(file), "libcuda.so.")
	// Under WSL the name ends in 1.1.
	if major, _, _ := strings.Cut(number, "."); !found || len(major) < 3 {
		return ""
	}
	return " (driver " + number + ")"
}

// hidden names the setting that hides devices, if there is one.
func (p Platform) hidden() string {
	for _, name := range platforms[p].visibility {
		if value, set := os.LookupEnv(name); set {
			return fmt.Sprintf(", with %s=%q", name, value)
		}
	}
	return ""
}

// Open returns a device, which is the same at each call and stays open as long as the process runs.
func (d *Driver) Open(index int) (*Device, error) {
	if index < 0 || index >= len(d.Devices) {
		return nil, fmt.Errorf("%w has number %d: the driver finds %d%s", ErrNoDevice, index, len(d.Devices), d.Platform.hidden())
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if device := d.opened[index]; device != nil {
		return device, nil
	}
	native, code := d.native.open(index)
	device := &Device{Info: d.Devices[index], Driver: d, native: native}
	if err := device.failure("open it", code); err != nil {
		return nil, err
	}
	d.opened[index] = device
	return device, nil
}

// OpenFor opens the device of a rank, given its number among the ranks of its node. They take the devices in turn.
func (d *Driver) OpenFor(localRank int) (*Device, error) { return d.Open(localRank % len(d.Devices)) }
