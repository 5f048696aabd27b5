//go:build cgo && unix

// The library's own collectives, which only the benchmark calls.
#include "dispatch.h"

int tutti_vendor(const tutti_call *c) {
  void *dst = (void *)c->dst, *src = (void *)c->src;
  const int *dst_counts = (int *)c->dst_counts, *dst_offsets = (int *)c->dst_offsets;
  const int *src_counts = (int *)c->src_counts, *src_offsets = (int *)c->src_offsets;
  const uintptr_t comm = c->comm, type = c->type, op = c->op;
  const int n = c->count, root = c->root;
  tutti_status status;
  switch (c->which) {
  case TUTTI_ALLREDUCE:
    return MPI(Allreduce, src, dst, n, (H)type, (H)op, (H)comm);
  case TUTTI_REDUCE:
    return MPI(Reduce, src, dst, n, (H)type, (H)op, root, (H)comm);
  case TUTTI_REDUCE_SCATTER:
    return MPI(Reduce_scatter_block, src, dst, n, (H)type, (H)op, (H)comm);
  case TUTTI_REDUCE_SCATTERV:
    return MPI(Reduce_scatter, src, dst, src_counts, (H)type, (H)op, (H)comm);
  case TUTTI_SCAN:
    return MPI(Scan, src, dst, n, (H)type, (H)op, (H)comm);
  case TUTTI_EXSCAN:
    return MPI(Exscan, src, dst, n, (H)type, (H)op, (H)comm);
  case TUTTI_BROADCAST:
    return MPI(Bcast, dst, n, (H)type, root, (H)comm);
  case TUTTI_ALLGATHER:
    return MPI(Allgather, src, n, (H)type, dst, n, (H)type, (H)comm);
  case TUTTI_ALLGATHERV:
    return MPI(Allgatherv, src, n, (H)type, dst, dst_counts, dst_offsets, (H)type, (H)comm);
  case TUTTI_GATHER:
    return MPI(Gather, src, n, (H)type, dst, n, (H)type, root, (H)comm);
  case TUTTI_GATHERV:
    return MPI(Gatherv, src, n, (H)type, dst, dst_counts, dst_offsets, (H)type, root, (H)comm);
  case TUTTI_SCATTER:
    return MPI(Scatter, src, n, (H)type, dst, n, (H)type, root, (H)comm);
  case TUTTI_SCATTERV:
    return MPI(Scatterv, src, src_counts, src_offsets, (H)type, dst, n, (H)type, root, (H)comm);
  case TUTTI_ALLTOALL:
    return MPI(Alltoall, src, n, (H)type, dst, n, (H)type, (H)comm);
  case TUTTI_ALLTOALLV:
    return MPI(Alltoallv, src, src_counts, src_offsets, (H)type, dst, dst_counts, dst_offsets, (H)type, (H)comm);
  case TUTTI_BARRIER:
    return MPI(Barrier, (H)comm);
  default:
    return MPI(Sendrecv, src, n, (H)type, c->to, 0, dst, n, (H)type, c->from, 0, (H)comm, &status);
  }
}
