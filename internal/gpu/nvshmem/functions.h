// The functions of NVSHMEM's host library that Tutti calls. The types are parameters,
// so that a test can expand this list with those of the real headers.
#define TUTTI_NVSHMEM_FUNCTIONS(X, Id, Attr, Stream)                                                            \
  X(void, nvshmemx_vendor_get_version_info, (int *, int *, int *))                                              \
  X(int, nvshmemx_get_uniqueid, (Id *))                                                                         \
  X(int, nvshmemx_set_attr_uniqueid_args, (int, int, const Id *, Attr *))                                       \
  X(int, nvshmemx_hostlib_init_attr, (unsigned, Attr *))                                                        \
  X(int, nvshmemx_init_status, (void))                                                                          \
  X(void, nvshmemx_hostlib_finalize, (void))                                                                    \
  X(void *, nvshmem_malloc, (size_t))                                                                           \
  X(void, nvshmem_free, (void *))                                                                               \
  X(void, nvshmemx_putmem_signal_on_stream, (void *, const void *, size_t, uint64_t *, uint64_t, int, int, Stream)) \
  X(void, nvshmemx_signal_wait_until_on_stream, (uint64_t *, int, uint64_t, Stream))

enum {
  TUTTI_NVSHMEM_WITH_UNIQUEID = 8,
  TUTTI_NVSHMEM_SIGNAL_SET = 9,
  TUTTI_NVSHMEM_CMP_GE = 5,
  TUTTI_NVSHMEM_INITIALIZED = 2,
  TUTTI_NVSHMEM_LIMITED = 3,  // ranks share a GPU without MPS
  TUTTI_NVSHMEM_SHARING = 4,  // and with it
};

// These are all in their first version, which uses the current device. The second has a field for it, where 0 means GPU 0.
#define TUTTI_NVSHMEM_V1(type) ((1 << 16) + (int)sizeof(type))

typedef struct {
  int version;
  char bytes[124];
} tutti_nvshmem_id;

typedef struct {
  int version;
  tutti_nvshmem_id *id;
  int rank, size;
} tutti_nvshmem_id_args;

typedef struct {
  int version;
  tutti_nvshmem_id_args id_args;
  char unused[96];
} tutti_nvshmem_args;

typedef struct {
  int version;
  void *mpi_comm;
  tutti_nvshmem_args args;
} tutti_nvshmem_attr;
