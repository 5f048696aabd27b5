// How the C files call the library that load.c bound.
#include "functions.h"
#include "native.h"

// Room for the MPI_Status of any ABI.
typedef struct {
  _Alignas(8) int word[16];
} tutti_status;

#define TUTTI_FIELD(name, parameters) int(*name) parameters;

typedef union {
  struct {
    TUTTI_FUNCTIONS(TUTTI_FIELD, void *, void *, void *, void *, void *, void *, tutti_status)
  } wide;
  struct {
    TUTTI_FUNCTIONS(TUTTI_FIELD, int, int, int, int, int, int, tutti_status)
  } narrow;
} tutti_functions;

extern tutti_functions tutti_fn;
extern tutti_abi tutti_bound;

// MPI(Barrier, (H)comm) calls MPI_Barrier, with H the library's type of handles.
// A handle that MPI writes lands in the low end of a zeroed uintptr_t.
#define MPI(name, ...)                                                                \
  (tutti_bound.wide ? ({                                                              \
    typedef void *H __attribute__((unused));                                          \
    tutti_fn.wide.name(__VA_ARGS__);                                                  \
  })                                                                                  \
                    : ({                                                              \
                        typedef int H __attribute__((unused));                        \
                        tutti_fn.narrow.name(__VA_ARGS__);                            \
                      }))

#define TRY(call)              \
  do {                         \
    int code_ = (call);        \
    if (code_) return code_;   \
  } while (0)
