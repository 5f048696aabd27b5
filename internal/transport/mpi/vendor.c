//go:build cgo && unix

// The library's own collectives, which only the benchmark calls.
#include <time.h>

#include "dispatch.h"

// The clock is the one that Go's monotonic time comes from.
static inline int64_t now(void) {
  struct timespec t;
#ifdef __APPLE__
  clock_gettime(CLOCK_UPTIME_RAW, &t);
#else
  clock_gettime(CLOCK_MONOTONIC, &t);
#endif
  return t.tv_sec * (int64_t)1000000000 + t.tv_nsec;
}

#define LOOP(Handle, function, ...)                  \
  {                                                  \
    typedef Handle H;                                \
    const __auto_type call = function;               \
    const int64_t start = now();                     \
    int code = 0;                                    \
    for (; n > 0 && !code; n--) {                    \
      code = call(__VA_ARGS__);                      \
      if (++c == cycle + length) c = cycle;          \
    }                                                \
    return (tutti_timing){now() - start, code};      \
  }

// REPEAT chooses the function before the clock starts, so that the loop is that of a plain C program.
#define REPEAT(name, ...)                                             \
  if (tutti_bound.wide) LOOP(void *, tutti_fn.wide.name, __VA_ARGS__) \
  LOOP(int, tutti_fn.narrow.name, __VA_ARGS__)

#define DST (void *)c->dst
#define SRC (void *)c->src
#define TYPE (H)c->type
#define OP (H)c->op
#define COMM (H)c->comm

tutti_timing tutti_vendor(const tutti_call *cycle, int length, int first, int n) {
  const tutti_call *c = cycle + first;
  tutti_status status;
  switch (c->which) {
  case TUTTI_ALLREDUCE:
    REPEAT(Allreduce, SRC, DST, c->count, TYPE, OP, COMM);
  case TUTTI_REDUCE:
    REPEAT(Reduce, SRC, DST, c->count, TYPE, OP, c->root, COMM);
  case TUTTI_REDUCE_SCATTER:
    REPEAT(Reduce_scatter_block, SRC, DST, c->count, TYPE, OP, COMM);
  case TUTTI_REDUCE_SCATTERV:
    REPEAT(Reduce_scatter, SRC, DST, (int *)c->src_counts, TYPE, OP, COMM);
  case TUTTI_SCAN:
    REPEAT(Scan, SRC, DST, c->count, TYPE, OP, COMM);
  case TUTTI_EXSCAN:
    REPEAT(Exscan, SRC, DST, c->count, TYPE, OP, COMM);
  case TUTTI_BROADCAST:
    REPEAT(Bcast, DST, c->count, TYPE, c->root, COMM);
  case TUTTI_ALLGATHER:
    REPEAT(Allgather, SRC, c->count, TYPE, DST, c->count, TYPE, COMM);
  case TUTTI_ALLGATHERV:
    REPEAT(Allgatherv, SRC, c->count, TYPE, DST, (int *)c->dst_counts, (int *)c->dst_offsets, TYPE, COMM);
  case TUTTI_GATHER:
    REPEAT(Gather, SRC, c->count, TYPE, DST, c->count, TYPE, c->root, COMM);
  case TUTTI_GATHERV:
    REPEAT(Gatherv, SRC, c->count, TYPE, DST, (int *)c->dst_counts, (int *)c->dst_offsets, TYPE, c->root, COMM);
  case TUTTI_SCATTER:
    REPEAT(Scatter, SRC, c->count, TYPE, DST, c->count, TYPE, c->root, COMM);
  case TUTTI_SCATTERV:
    REPEAT(Scatterv, SRC, (int *)c->src_counts, (int *)c->src_offsets, TYPE, DST, c->count, TYPE, c->root, COMM);
  case TUTTI_ALLTOALL:
    REPEAT(Alltoall, SRC, c->count, TYPE, DST, c->count, TYPE, COMM);
  case TUTTI_ALLTOALLV:
    REPEAT(Alltoallv, SRC, (int *)c->src_counts, (int *)c->src_offsets, TYPE, DST, (int *)c->dst_counts,
           (int *)c->dst_offsets, TYPE, COMM);
  case TUTTI_BARRIER:
    REPEAT(Barrier, COMM);
  default:
    REPEAT(Sendrecv, SRC, c->count, TYPE, c->to, 0, DST, c->count, TYPE, c->from, 0, COMM, &status);
  }
}
