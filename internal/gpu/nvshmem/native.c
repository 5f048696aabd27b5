//go:build cgo && linux

#include "native.h"

#include <dlfcn.h>

const char *tutti_nvshmem_bind(tutti_nvshmem *n, void *library) {
#define BIND(result, name, parameters) \
  if (!(n->name = dlsym(library, #name))) return #name;
  TUTTI_NVSHMEM_FUNCTIONS(BIND, , , )
  return NULL;
}

void tutti_nvshmem_version(const tutti_nvshmem *n, int version[3]) {
  n->nvshmemx_vendor_get_version_info(&version[0], &version[1], &version[2]);
}

int tutti_nvshmem_new_id(tutti_nvshmem *n) {
  n->id = (tutti_nvshmem_id){.version = TUTTI_NVSHMEM_V1(tutti_nvshmem_id)};
  return n->nvshmemx_get_uniqueid(&n->id);
}

int tutti_nvshmem_init(tutti_nvshmem *n, int rank, int size) {
  n->attr = (tutti_nvshmem_attr){
      .version = TUTTI_NVSHMEM_V1(tutti_nvshmem_attr),
      .args = {.version = TUTTI_NVSHMEM_V1(tutti_nvshmem_args), .id_args.version = TUTTI_NVSHMEM_V1(tutti_nvshmem_id_args)},
  };
  int code = n->nvshmemx_set_attr_uniqueid_args(rank, size, &n->id, &n->attr);
  return code ? code : n->nvshmemx_hostlib_init_attr(TUTTI_NVSHMEM_WITH_UNIQUEID, &n->attr);
}

int tutti_nvshmem_status(const tutti_nvshmem *n) { return n->nvshmemx_init_status(); }

tutti_nvshmem_reply tutti_nvshmem_do(const tutti_nvshmem *n, tutti_nvshmem_request r) {
  tutti_nvshmem_reply reply = {.status = n->nvshmemx_init_status()};
  if (reply.status != TUTTI_NVSHMEM_INITIALIZED && reply.status != TUTTI_NVSHMEM_SHARING) return reply;
  void *dst = (void *)r.dst, *stream = (void *)r.stream;
  uint64_t *signal = (uint64_t *)r.signal;
  switch (r.verb) {
    case TUTTI_NVSHMEM_MALLOC: reply.address = (uintptr_t)n->nvshmem_malloc(r.bytes); break;
    case TUTTI_NVSHMEM_FREE: n->nvshmem_free(dst); break;
    case TUTTI_NVSHMEM_PUT_SIGNAL:
      n->nvshmemx_putmem_signal_on_stream(dst, (void *)r.src, r.bytes, signal, r.value, TUTTI_NVSHMEM_SIGNAL_SET, r.peer, stream);
      break;
    case TUTTI_NVSHMEM_WAIT_SIGNAL: n->nvshmemx_signal_wait_until_on_stream(signal, TUTTI_NVSHMEM_CMP_GE, r.value, stream); break;
    case TUTTI_NVSHMEM_FINALIZE: n->nvshmemx_hostlib_finalize(); break;
  }
  return reply;
}
