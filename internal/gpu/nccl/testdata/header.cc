// This compiles only if our declarations are those of the real nccl.h. The test defines GO_CONSTANTS.
#include <nccl.h>

#include <type_traits>

#include "native.h"

#define SAME(result, name, parameters) static_assert(std::is_same<decltype(&nccl##name), result(*) parameters>::value, #name);
#define REAL ncclResult_t, ncclComm_t, ncclUniqueId, ncclConfig_t, ncclDataType_t, ncclRedOp_t, cudaStream_t
#define EXPAND(list, ...) list(SAME, __VA_ARGS__)
EXPAND(TUTTI_NCCL_FUNCTIONS, REAL)
EXPAND(TUTTI_NCCL_OPTIONAL, REAL)

// What stands for the real types in our table is passed as they are.
template <class... T> constexpr bool ints = ((std::is_enum<T>::value && sizeof(T) == sizeof(int)) && ...);
static_assert(ints<ncclResult_t, ncclDataType_t, ncclRedOp_t>);
static_assert(std::is_pointer<ncclComm_t>::value && std::is_pointer<cudaStream_t>::value);
static_assert(sizeof(tutti_nccl_id) == sizeof(ncclUniqueId) && alignof(tutti_nccl_id) == alignof(ncclUniqueId));

#define FIELD(ours, theirs)                                                        \
  static_assert(offsetof(tutti_nccl_config, ours) == offsetof(ncclConfig_t, theirs) && \
                std::is_same<decltype(tutti_nccl_config::ours), decltype(ncclConfig_t::theirs)>::value);
FIELD(size, size) FIELD(magic, magic) FIELD(version, version) FIELD(blocking, blocking) FIELD(next, cgaClusterSize)

constexpr tutti_nccl_config config = TUTTI_NCCL_NONBLOCKING;
static_assert(config.size == offsetof(ncclConfig_t, minCTAs), "the library copies no padding");
static_assert(config.magic == NCCL_API_MAGIC && config.version == NCCL_VERSION(2, 14, 0));
static_assert(config.blocking == 0 && config.next == NCCL_CONFIG_UNDEF_INT);

GO_CONSTANTS
