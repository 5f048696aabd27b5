package mpi

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tutti-hpc/tutti/internal/job/launcher"
	"github.com/tutti-hpc/tutti/internal/kernel"
)

// Family names a binary interface that several MPI libraries share.
type Family = launcher.Family

// The families.
const (
	OpenMPI  = launcher.OpenMPI
	MPICH    = launcher.MPICH
	Standard = launcher.Standard
)

// A handle is one predefined MPI object, as each family spells it.
type handle struct {
	name     string // in mpi.h
	symbol   string // whose address it is in Open MPI
	mpich    uintptr
	standard uintptr
}

var (
	commWorld    = handle{"MPI_COMM_WORLD", "ompi_mpi_comm_world", 0x44000000, 0x101}
	commSelf     = handle{"MPI_COMM_SELF", "ompi_mpi_comm_self", 0x44000001, 0x102}
	errorsReturn = handle{"MPI_ERRORS_RETURN", "ompi_mpi_errors_return", 0x54000001, 0x143}
	byteType     = handle{"MPI_BYTE", "ompi_mpi_byte", 0x4c00010d, 0x247}

	datatypes = map[kernel.Type]handle{
		kernel.Int8:       {"MPI_INT8_T", "ompi_mpi_int8_t", 0x4c000137, 0x240},
		kernel.Int16:      {"MPI_INT16_T", "ompi_mpi_int16_t", 0x4c000238, 0x248},
		kernel.Int32:      {"MPI_INT32_T", "ompi_mpi_int32_t", 0x4c000439, 0x250},
		kernel.Int64:      {"MPI_INT64_T", "ompi_mpi_int64_t", 0x4c00083a, 0x258},
		kernel.Uint8:      {"MPI_UINT8_T", "ompi_mpi_uint8_t", 0x4c00013b, 0x241},
		kernel.Uint16:     {"MPI_UINT16_T", "ompi_mpi_uint16_t", 0x4c00023c, 0x249},
		kernel.Uint32:     {"MPI_UINT32_T", "ompi_mpi_uint32_t", 0x4c00043d, 0x251},
		kernel.Uint64:     {"MPI_UINT64_T", "ompi_mpi_uint64_t", 0x4c00083e, 0x259},
		kernel.Float32:    {"MPI_FLOAT", "ompi_mpi_float", 0x4c00040a, 0x210},
		kernel.Float64:    {"MPI_DOUBLE", "ompi_mpi_double", 0x4c00080b, 0x214},
		kernel.Complex64:  {"MPI_C_FLOAT_COMPLEX", "ompi_mpi_c_float_complex", 0x4c000840, 0x212},
		kernel.Complex128: {"MPI_C_DOUBLE_COMPLEX", "ompi_mpi_c_double_complex", 0x4c001041, 0x216},
	}
	operators = map[kernel.Op]handle{
		kernel.Sum:  {"MPI_SUM", "ompi_mpi_op_sum", 0x58000003, 0x21},
		kernel.Prod: {"MPI_PROD", "ompi_mpi_op_prod", 0x58000004, 0x24},
		kernel.Min:  {"MPI_MIN", "ompi_mpi_op_min", 0x58000002, 0x22},
		kernel.Max:  {"MPI_MAX", "ompi_mpi_op_max", 0x58000001, 0x23},
		kernel.And:  {"MPI_BAND", "ompi_mpi_op_band", 0x58000006, 0x28},
		kernel.Or:   {"MPI_BOR", "ompi_mpi_op_bor", 0x58000008, 0x29},
		kernel.Xor:  {"MPI_BXOR", "ompi_mpi_op_bxor", 0x5800000a, 0x2a},
	}
)

// An abi holds the plain numbers in which the families differ.
type abi struct {
	wide                        bool // handles are pointers, not ints
	sourceWord                  int  // the index of MPI_SOURCE among the ints of a status
	anySource, anyTag, tagUBKey int
	inPlace                     int
	threads                     [4]int // by Threads
}

var abis = map[Family]abi{
	OpenMPI:  {true, 0, -1, -1, 0, 1, [4]int{0, 1, 2, 3}},
	MPICH:    {false, 2, -2, -1, 0x64400001, -1, [4]int{0, 1, 2, 3}},
	Standard: {true, 0, -1, -2, 501, 1, [4]int{0, 1024, 2048, 4096}},
}

// Threads is a level of thread support.
type Threads int

// The levels, in rising order.
const (
	Single Threads = iota
	Funneled
	Serialized
	Multiple
)

func (t Threads) String() string {
	return [...]string{"MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED", "MPI_THREAD_SERIALIZED", "MPI_THREAD_MULTIPLE"}[t]
}

// classify tells the family from what a library says of itself. An unknown
// vendor is refused, since wrong handles would crash it.
func classify(version, file string, abiMajor int, hasOpenMPIHandles bool) (Family, error) {
	switch {
	case version == "":
		return "", errors.New("it lacks MPI_Get_library_version, so it is not a library of MPI 3 or later")
	case abiMajor == 1 && strings.Contains(file, "libmpi_abi.so.0"):
		return "", errors.New("it has a draft of the standard ABI, whose constants differ from those of MPI 5")
	case abiMajor == 1:
		return Standard, nil
	case abiMajor > 1:
		return "", fmt.Errorf("it has version %d of the standard ABI, and Tutti knows version 1", abiMajor)
	case hasOpenMPIHandles:
		return OpenMPI, nil
	}
	for _, vendor := range []string{"MPICH", "Intel(R) MPI", "MVAPICH", "ParaStation"} {
		if strings.Contains(version, vendor) {
			return MPICH, nil
		}
	}
	return "", fmt.Errorf("%q is of no family that Tutti knows (Open MPI, MPICH, the standard ABI)", headline(version))
}

// headline cuts a library's version text, which may run to pages, down to name and number.
func headline(version string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(version), "\n")
	line, _, _ = strings.Cut(line, ",")
	return strings.Replace(strings.Join(strings.Fields(line), " "), " Version:", "", 1)
}
