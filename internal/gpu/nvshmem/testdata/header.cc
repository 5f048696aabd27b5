// This compiles only if our declarations are those of NVSHMEM's real headers.
#include <nvshmem_host.h>

#include <type_traits>

#include "functions.h"

#define SAME(result, name, parameters) static_assert(std::is_same<decltype(&name), result(*) parameters>::value, #name);
TUTTI_NVSHMEM_FUNCTIONS(SAME, nvshmemx_uniqueid_t, nvshmemx_init_attr_t, cudaStream_t)

static_assert(GO_MAJOR == NVSHMEM_VENDOR_MAJOR_VERSION);

#define EQUAL(ours, theirs) static_assert(int(TUTTI_NVSHMEM_##ours) == int(theirs));
EQUAL(WITH_UNIQUEID, NVSHMEMX_INIT_WITH_UNIQUEID)
EQUAL(SIGNAL_SET, NVSHMEM_SIGNAL_SET)
EQUAL(CMP_GE, NVSHMEM_CMP_GE)
EQUAL(INITIALIZED, NVSHMEM_STATUS_IS_INITIALIZED)
EQUAL(LIMITED, NVSHMEM_STATUS_LIMITED_MPG)
EQUAL(SHARING, NVSHMEM_STATUS_FULL_MPG)

#define LAYOUT(ours, theirs) static_assert(sizeof(ours) == sizeof(theirs) && alignof(ours) == alignof(theirs));
#define FIELD(ours, field, theirs, counterpart) \
  static_assert(offsetof(ours, field) == offsetof(theirs, counterpart) && sizeof(ours::field) == sizeof(theirs::counterpart));

LAYOUT(tutti_nvshmem_id, nvshmemx_uniqueid_v1)
FIELD(tutti_nvshmem_id, version, nvshmemx_uniqueid_v1, version)

LAYOUT(tutti_nvshmem_id_args, nvshmemx_uniqueid_args_v1)
FIELD(tutti_nvshmem_id_args, version, nvshmemx_uniqueid_args_v1, version)
FIELD(tutti_nvshmem_id_args, id, nvshmemx_uniqueid_args_v1, id)
FIELD(tutti_nvshmem_id_args, rank, nvshmemx_uniqueid_args_v1, myrank)
FIELD(tutti_nvshmem_id_args, size, nvshmemx_uniqueid_args_v1, nranks)

LAYOUT(tutti_nvshmem_args, nvshmemx_init_args_v1)
FIELD(tutti_nvshmem_args, version, nvshmemx_init_args_v1, version)
FIELD(tutti_nvshmem_args, id_args, nvshmemx_init_args_v1, uid_args)

LAYOUT(tutti_nvshmem_attr, nvshmemx_init_attr_v1)
FIELD(tutti_nvshmem_attr, version, nvshmemx_init_attr_v1, version)
FIELD(tutti_nvshmem_attr, mpi_comm, nvshmemx_init_attr_v1, mpi_comm)
FIELD(tutti_nvshmem_attr, args, nvshmemx_init_attr_v1, args)

constexpr nvshmemx_init_attr_v1 first_version() {
  nvshmemx_init_attr_v1 attr{};
  nvshmemx_init_init_attr_ver_only(attr);
  return attr;
}

constexpr nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
static_assert(TUTTI_NVSHMEM_V1(tutti_nvshmem_id) == id.version);
static_assert(TUTTI_NVSHMEM_V1(tutti_nvshmem_attr) == first_version().version);
static_assert(TUTTI_NVSHMEM_V1(tutti_nvshmem_args) == first_version().args.version);
static_assert(TUTTI_NVSHMEM_V1(tutti_nvshmem_id_args) == first_version().args.uid_args.version);
