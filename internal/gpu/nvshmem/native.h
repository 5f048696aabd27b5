// What Go calls. Streams and device addresses travel as integers.
#include <stddef.h>
#include <stdint.h>

#include "functions.h"

#define TUTTI_NVSHMEM_FIELD(result, name, parameters) result(*name) parameters;
typedef struct {
  TUTTI_NVSHMEM_FUNCTIONS(TUTTI_NVSHMEM_FIELD, tutti_nvshmem_id, tutti_nvshmem_attr, void *)
  // The library keeps pointers to these.
  tutti_nvshmem_id id;
  tutti_nvshmem_attr attr;
} tutti_nvshmem;

enum {
  TUTTI_NVSHMEM_MALLOC,
  TUTTI_NVSHMEM_FREE,
  TUTTI_NVSHMEM_PUT_SIGNAL,
  TUTTI_NVSHMEM_WAIT_SIGNAL,
  TUTTI_NVSHMEM_FINALIZE,
};

typedef struct {
  uint64_t stream, dst, src, bytes, signal, value;
  int32_t verb, peer;
} tutti_nvshmem_request;

typedef struct {
  uintptr_t address;
  int status;
} tutti_nvshmem_reply;

// Looks up all functions, and returns the name of one that is missing, or NULL.
const char *tutti_nvshmem_bind(tutti_nvshmem *n, void *library);
void tutti_nvshmem_version(const tutti_nvshmem *n, int version[3]);
// These two return 0 or the library's error. The first writes n->id, and the second reads it.
int tutti_nvshmem_new_id(tutti_nvshmem *n);
int tutti_nvshmem_init(tutti_nvshmem *n, int rank, int size);
int tutti_nvshmem_status(const tutti_nvshmem *n);
// Makes the call unless the library's status is one in which that would end the process.
tutti_nvshmem_reply tutti_nvshmem_do(const tutti_nvshmem *n, tutti_nvshmem_request r);
