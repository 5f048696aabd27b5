// The double of libamdhip64. Where HIP would use device 0 on a thread that has chosen none, it refuses.
#include <hip/hip_runtime_api.h>

#include "gpu.h"

using namespace gpu;

#define DEFINE(symbol, need, parameters, ...)                                \
  EXPORT hipError_t symbol parameters {                                      \
    return (hipError_t)call(__func__, need, [&]() -> int { __VA_ARGS__; });  \
  }

typedef uintptr_t At;

EXPORT const char *hipGetErrorString(hipError_t) { return "said by the double"; }

DEFINE(hipGetLastError, NOTHING, (), return 0)
DEFINE(hipInit, NOTHING, (unsigned flags), return init(flags))
DEFINE(hipRuntimeGetVersion, NOTHING, (int *version), return *version = settings.version ? settings.version : HIP_VERSION, 0)

DEFINE(hipGetDeviceCount, NOTHING, (int *count), *count = settings.devices; return *count ? 0 : NO_DEVICE)
DEFINE(hipDeviceGet, INIT, (hipDevice_t *device, int index), return check_device(*device = index))
DEFINE(hipDeviceGetName, INIT, (char *out, int length, hipDevice_t device), return name(out, length, device))
DEFINE(hipDeviceGetUuid, INIT, (hipUUID *id, hipDevice_t device), uuid(device, id->bytes); return check_device(device))
DEFINE(hipDeviceTotalMem, INIT, (size_t *bytes, hipDevice_t device), *bytes = settings.memory; return check_device(device))
DEFINE(hipDeviceCanAccessPeer, INIT, (int *can, int device, int peer), return can_reach(can, device, peer))
DEFINE(hipSetDevice, INIT, (int device), TRY(check_device(device)); return current = device, 0)
DEFINE(hipDeviceEnablePeerAccess, CONTEXT, (int peer, unsigned flags), return enable_peer(peer, flags))

DEFINE(hipMemGetInfo, CONTEXT, (size_t *free, size_t *total), return memory_info(free, total))
DEFINE(hipMalloc, CONTEXT, (void **at, size_t bytes), return alloc((At *)at, bytes))
DEFINE(hipFree, CONTEXT, (void *at), return release((At)at))
DEFINE(hipHostMalloc, CONTEXT, (void **host, size_t bytes, unsigned flags), return alloc_host(host, bytes, flags == hipHostMallocPortable))
DEFINE(hipHostFree, CONTEXT, (void *host), return release_host(host))

DEFINE(hipMemcpyHtoDAsync, CONTEXT, (void *dst, void *src, size_t bytes, hipStream_t s), return to_device((At)dst, src, bytes, s))
DEFINE(hipMemcpyDtoHAsync, CONTEXT, (void *dst, void *src, size_t bytes, hipStream_t s), return to_host(dst, (At)src, bytes, s))
DEFINE(hipMemcpyDtoDAsync, CONTEXT, (void *dst, void *src, size_t bytes, hipStream_t s), return copy((At)dst, current, (At)src, current, bytes, s))
DEFINE(hipMemcpyPeerAsync, CONTEXT, (void *dst, int to, const void *src, int from, size_t bytes, hipStream_t s),
       return copy((At)dst, to, (At)src, from, bytes, s))
DEFINE(hipMemsetD8Async, CONTEXT, (void *dst, unsigned char value, size_t bytes, hipStream_t s), return fill((At)dst, value, bytes, s))

DEFINE(hipStreamCreateWithFlags, CONTEXT, (hipStream_t *s, unsigned flags), return stream_create((void **)s, flags == hipStreamNonBlocking))
DEFINE(hipStreamDestroy, CONTEXT, (hipStream_t s), return stream_destroy(s))
DEFINE(hipStreamQuery, CONTEXT, (hipStream_t s), return stream_finish(s, false))
DEFINE(hipStreamSynchronize, CONTEXT, (hipStream_t s), return stream_finish(s, true))
DEFINE(hipStreamWaitEvent, CONTEXT, (hipStream_t s, hipEvent_t e, unsigned flags), return stream_wait(s, e, flags))

DEFINE(hipEventCreateWithFlags, CONTEXT, (hipEvent_t *e, unsigned), return event_create((void **)e))
DEFINE(hipEventDestroy, CONTEXT, (hipEvent_t e), return event_destroy(e))
DEFINE(hipEventRecord, CONTEXT, (hipEvent_t e, hipStream_t s), return event_record(e, s))
DEFINE(hipEventQuery, CONTEXT, (hipEvent_t e), return event_finish(e, false))
DEFINE(hipEventSynchronize, CONTEXT, (hipEvent_t e), return event_finish(e, true))
