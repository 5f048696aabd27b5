// Makes a real MPI behave as one on a cluster may. It is loaded in the library's place, and links to it.
// It reads its settings from the environment at each call, so that a program can change them:
//
//   TUTTI_TEST_HEAP="LOW HIGH"  it ends the job if a message lies between the two addresses, as Go's heap must not on RDMA
//   TUTTI_TEST_SLOW_US=N        a send of 32 KiB or more takes that long
//   TUTTI_TEST_FINALIZE_US=N    so does MPI_Finalize
//   TUTTI_TEST_BLIND=N          so many tests after a receive is posted find nothing, as if messages took a while
//   TUTTI_TEST_NO_BUFFERS=1     every send waits for its receive
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static long blind;

static long setting(const char *name) { return getenv(name) ? atol(getenv(name)) : 0; }

static void inspect(const void *buffer, int bytes) {
  const char *heap = getenv("TUTTI_TEST_HEAP");
  unsigned long low, high, at = (unsigned long)buffer;
  if (heap && sscanf(heap, "%lu %lu", &low, &high) == 2 && at >= low && at < high) {
    fprintf(stderr, "MPI was given %d bytes of Go's heap\n", bytes);
    PMPI_Abort(MPI_COMM_WORLD, 7);
  }
}

int MPI_Issend(const void *buffer, int n, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
  inspect(buffer, n);
  return PMPI_Issend(buffer, n, type, peer, tag, comm, request);
}

int MPI_Isend(const void *buffer, int n, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
  inspect(buffer, n);
  if (n >= 32 << 10 && setting("TUTTI_TEST_SLOW_US")) usleep(setting("TUTTI_TEST_SLOW_US"));
  return (setting("TUTTI_TEST_NO_BUFFERS") ? PMPI_Issend : PMPI_Isend)(buffer, n, type, peer, tag, comm, request);
}

int MPI_Irecv(void *buffer, int n, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
  inspect(buffer, n);
  blind = setting("TUTTI_TEST_BLIND");
  return PMPI_Irecv(buffer, n, type, peer, tag, comm, request);
}

int MPI_Test(MPI_Request *request, int *done, MPI_Status *status) {
  if (blind == 0) return PMPI_Test(request, done, status);
  blind--, *done = 0;
  usleep(500);
  return MPI_SUCCESS;
}

int MPI_Finalize(void) {
  usleep(setting("TUTTI_TEST_FINALIZE_US"));
  return PMPI_Finalize();
}
