// Makes a real MPI look GPU-aware, for the memory of the doubles. It is loaded in the library's place and
// links to it. Like a real one, it knows nothing of streams, and needs a device current on the calling thread.
#include <mpi.h>
#include <stdio.h>

#include "double.h"

static const tutti_double *doubles[2];

__attribute__((constructor)) static void find_doubles(void) {
  for (int hip = 0; hip < 2; hip++) doubles[hip] = tutti_double_find(hip);
}

int MPIX_Query_cuda_support(void) { return doubles[0] != NULL; }
int MPIX_Query_rocm_support(void) { return doubles[1] != NULL; }
int MPIX_Query_hip_support(void) { return doubles[1] != NULL; }

// Returns the host's view of a device address, and any other address as it is.
static void *sized(const void *p, int count, MPI_Datatype type) {
  for (int hip = 0; hip < 2; hip++) {
    const tutti_double *d = doubles[hip];
    if (!d || d->pointer_device(p) < 0) continue;
    int size = 0;
    if (count) PMPI_Type_size(type, &size);
    void *host = d->view(p, (size_t)count * size);
    if (host && d->current() >= 0) return host;
    fprintf(stderr, "GPU-aware MPI: %s\n", host ? "no device is current on this thread" : "a message leaves its allocation");
    abort();
  }
  return (void *)p;
}

static void *at(const void *p) { return sized(p, 0, MPI_BYTE); }

#define AWARE(name, parameters, ...) \
  int MPI_##name parameters { return PMPI_##name(__VA_ARGS__); }

typedef const void *In;
typedef void *Out;
typedef const int *Ints;
typedef MPI_Datatype Type;

AWARE(Isend, (In s, int n, Type t, int peer, int tag, MPI_Comm c, MPI_Request *q), sized(s, n, t), n, t, peer, tag, c, q)
AWARE(Irecv, (Out r, int n, Type t, int peer, int tag, MPI_Comm c, MPI_Request *q), sized(r, n, t), n, t, peer, tag, c, q)
AWARE(Recv, (Out r, int n, Type t, int peer, int tag, MPI_Comm c, MPI_Status *x), sized(r, n, t), n, t, peer, tag, c, x)
AWARE(Sendrecv, (In s, int n, Type t, int to, int tag, Out r, int m, Type u, int from, int rtag, MPI_Comm c, MPI_Status *x),
      sized(s, n, t), n, t, to, tag, sized(r, m, u), m, u, from, rtag, c, x)

AWARE(Allreduce, (In s, Out r, int n, Type t, MPI_Op op, MPI_Comm c), sized(s, n, t), sized(r, n, t), n, t, op, c)
AWARE(Scan, (In s, Out r, int n, Type t, MPI_Op op, MPI_Comm c), sized(s, n, t), sized(r, n, t), n, t, op, c)
AWARE(Exscan, (In s, Out r, int n, Type t, MPI_Op op, MPI_Comm c), sized(s, n, t), at(r), n, t, op, c)
AWARE(Reduce, (In s, Out r, int n, Type t, MPI_Op op, int root, MPI_Comm c), sized(s, n, t), at(r), n, t, op, root, c)
AWARE(Reduce_scatter_block, (In s, Out r, int n, Type t, MPI_Op op, MPI_Comm c), at(s), sized(r, n, t), n, t, op, c)
AWARE(Reduce_scatter, (In s, Out r, Ints n, Type t, MPI_Op op, MPI_Comm c), at(s), at(r), n, t, op, c)
AWARE(Bcast, (Out r, int n, Type t, int root, MPI_Comm c), sized(r, n, t), n, t, root, c)

AWARE(Allgather, (In s, int n, Type t, Out r, int m, Type u, MPI_Comm c), at(s), n, t, at(r), m, u, c)
AWARE(Alltoall, (In s, int n, Type t, Out r, int m, Type u, MPI_Comm c), at(s), n, t, at(r), m, u, c)
AWARE(Gather, (In s, int n, Type t, Out r, int m, Type u, int root, MPI_Comm c), at(s), n, t, at(r), m, u, root, c)
AWARE(Scatter, (In s, int n, Type t, Out r, int m, Type u, int root, MPI_Comm c), at(s), n, t, at(r), m, u, root, c)
AWARE(Allgatherv, (In s, int n, Type t, Out r, Ints m, Ints e, Type u, MPI_Comm c), at(s), n, t, at(r), m, e, u, c)
AWARE(Gatherv, (In s, int n, Type t, Out r, Ints m, Ints e, Type u, int root, MPI_Comm c), at(s), n, t, at(r), m, e, u, root, c)
AWARE(Scatterv, (In s, Ints n, Ints d, Type t, Out r, int m, Type u, int root, MPI_Comm c), at(s), n, d, t, at(r), m, u, root, c)
AWARE(Alltoallv, (In s, Ints n, Ints d, Type t, Out r, Ints m, Ints e, Type u, MPI_Comm c), at(s), n, d, t, at(r), m, e, u, c)
