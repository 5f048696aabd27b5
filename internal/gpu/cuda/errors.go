package cuda

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tutti-hpc/tutti/internal/fault"
)

// The causes that callers can tell apart with [errors.Is]. Those of package dl come through as well.
var (
	ErrNoDriver    = errors.New("no GPU driver")
	ErrStub        = errors.New("the library is the toolkit's stub, not a driver")
	ErrNoDevice    = errors.New("no GPU")
	ErrUnavailable = errors.New("the GPU is busy or barred")
	ErrNotReady    = errors.New("the system is not ready")
	ErrMismatch    = errors.New("the library does not match the kernel's driver")
	ErrOldDriver   = errors.New("the driver is too old")
	ErrOutOfMemory = errors.New("out of memory")
	ErrPTXTooNew   = errors.New("the driver is older than the kernels' PTX")
	ErrNoCompiler  = errors.New("the driver cannot compile PTX")
	ErrPoisoned    = errors.New("a fault on the GPU has made it unusable for this process")
	ErrNoKernels   = errors.New("our kernels do not run on this GPU")
)

const (
	codeNoDevice = 100
	codeNotReady = 600
)

// A cause explains a result code. The names are those of the vendors' headers, against which a test
// checks the codes; a platform that has no name does not have the code.
type cause struct {
	names  [2]string
	err    error
	advice string
}

const restart = "end the process; compute-sanitizer shows where it happened"

var causes = map[int]cause{
	2:            {[2]string{"CUDA_ERROR_OUT_OF_MEMORY", "hipErrorOutOfMemory"}, ErrOutOfMemory, ""},
	34:           {[2]string{"CUDA_ERROR_STUB_LIBRARY"}, ErrStub, "take the stubs folder out of LD_LIBRARY_PATH and " + CUDAVariable},
	35:           {[2]string{HIP: "hipErrorInsufficientDriver"}, ErrMismatch, "install the amdgpu driver of this ROCm version"},
	46:           {[2]string{"CUDA_ERROR_DEVICE_UNAVAILABLE"}, ErrUnavailable, "in an exclusive compute mode (see nvidia-smi) processes cannot share a GPU"},
	codeNoDevice: {[2]string{"CUDA_ERROR_NO_DEVICE", "hipErrorNoDevice"}, ErrNoDevice, ""},
	221:          {[2]string{"CUDA_ERROR_JIT_COMPILER_NOT_FOUND"}, ErrNoCompiler, "install the driver's libnvidia-ptxjitcompiler"},
	222:          {[2]string{"CUDA_ERROR_UNSUPPORTED_PTX_VERSION"}, ErrPTXTooNew, "install a driver for CUDA 12.0 or later"},
	223:          {[2]string{"CUDA_ERROR_JIT_COMPILATION_DISABLED"}, ErrNoCompiler, "unset CUDA_DISABLE_PTX_JIT"},
	700:          {[2]string{"CUDA_ERROR_ILLEGAL_ADDRESS", "hipErrorIllegalAddress"}, ErrPoisoned, restart},
	702:          {[2]string{"CUDA_ERROR_LAUNCH_TIMEOUT", "hipErrorLaunchTimeOut"}, ErrPoisoned, restart},
	710:          {[2]string{"CUDA_ERROR_ASSERT", "hipErrorAssert"}, ErrPoisoned, restart},
	714:          {[2]string{"CUDA_ERROR_HARDWARE_STACK_ERROR"}, ErrPoisoned, restart},
	715:          {[2]string{"CUDA_ERROR_ILLEGAL_INSTRUCTION"}, ErrPoisoned, restart},
	716:          {[2]string{"CUDA_ERROR_MISALIGNED_ADDRESS"}, ErrPoisoned, restart},
	717:          {[2]string{"CUDA_ERROR_INVALID_ADDRESS_SPACE"}, ErrPoisoned, restart},
	718:          {[2]string{"CUDA_ERROR_INVALID_PC"}, ErrPoisoned, restart},
	719:          {[2]string{"CUDA_ERROR_LAUNCH_FAILED", "hipErrorLaunchFailure"}, ErrPoisoned, restart},
	802:          {[2]string{"CUDA_ERROR_SYSTEM_NOT_READY"}, ErrNotReady, "on a machine with NVSwitch, start nvidia-fabricmanager"},
	803:          {[2]string{"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"}, ErrMismatch, "reboot after a driver update; in a container, use the host's libcuda"},
	804:          {[2]string{"CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE"}, ErrMismatch, "use the host's libcuda in place of the cuda-compat package"},
}

// explain returns the error of a result code other than success.
func (d *Driver) explain(code int) error {
	detail := fmt.Sprintf("%s error %d", d.Platform.vendorName(), code)
	c := causes[code]
	known := c.names[d.Platform] != ""
	if text := d.native.errorText(code); text != "" && (!known || !strings.EqualFold(text, c.err.Error())) {
		detail += ": " + text
	}
	switch {
	case !known:
		return errors.New(detail)
	case c.advice == "":
		return fmt.Errorf("%w (%s)", c.err, detail)
	default:
		return fault.Advise(fmt.Errorf("%w (%s)", c.err, detail), c.advice)
	}
}

func (d *Device) failure(action string, code int) error {
	if code == 0 {
		return nil
	}
	return fmt.Errorf("GPU %d: cannot %s: %w", d.Index, action, d.Driver.explain(code))
}
