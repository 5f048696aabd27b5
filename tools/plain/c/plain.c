// An MPI program as most people write one: MPI_Init, ordinary buffers and a loop. It is the twin of the
// Go program in the folder above, whose doc comment describes the arguments and the output. Change both together.
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

enum kind { ALLREDUCE, ALLTOALL, SENDRECV, ALLTOALLV, STRAGGLER, KINDS };
static const char *const names[KINDS] = {"allreduce", "alltoall", "sendrecv", "alltoallv", "straggler"};

enum { PERIOD = 1008, MOST_BYTES = 1 << 30 };

static int smallest = 8, largest = 16 << 20, samples = 11;
static bool reads;

static int rank, size, next, previous;
static float *src, *dst;
// Two periods of each rank's input, and then of their sum.
static float (*patterns)[2 * PERIOD];

static int least(int a, int b) { return a < b ? a : b; }

static void fail(const char *why) {
  fprintf(stderr, "plain: rank %d: %s\n", rank, why);
  MPI_Abort(WORLD, 1);
  exit(1);
}

static void *allocate(size_t bytes) {
  void *memory;
  if (posix_memalign(&memory, 4096, bytes)) fail("out of memory");
  return memset(memory, 0, bytes);
}

static void write_input(int n, int shift) {
  for (int i = 0; i < n; i += PERIOD) memcpy(src + i, patterns[rank] + shift % PERIOD, least(PERIOD, n - i) * sizeof *src);
}

static bool holds(const float *data, int n, int owner, int shift) {
  for (int i = 0; i < n; i += PERIOD)
    if (memcmp(data + i, patterns[owner] + shift % PERIOD, least(PERIOD, n - i) * sizeof *data)) return false;
  return true;
}

// The arguments of one alltoallv, by peer. The block from a peer begins at origins[peer] of that peer's input.
struct layout {
  int *src_counts, *src_starts, *dst_counts, *dst_starts, *origins;
  int total;
};

static int count(uint64_t call, int from, int to, int mean) {
  uint64_t values = 2 * mean - 1, pair = (call * 2654435761u + from * 40503u) % (values * values);
  if (to == from) return 1 + pair % values;
  if (to == (from + 1) % size) return 1 + pair / values;
  uint64_t x = ((call * size + from) * size + to) * 0x9e3779b97f4a7c15u;
  return 1 + ((x ^ x >> 32) * 0x9e3779b97f4a7c15u >> 32) % values;
}

static void lay_out(struct layout *l, int *room, uint64_t call, int mean) {
  *l = (struct layout){room, room + size, room + 2 * size, room + 3 * size, room + 4 * size, 0};
  for (int peer = 0, received = 0; peer < size; peer++) {
    l->src_starts[peer] = l->total;
    l->total += l->src_counts[peer] = count(call, rank, peer, mean);
    l->dst_starts[peer] = received;
    received += l->dst_counts[peer] = count(call, peer, rank, mean);
    l->origins[peer] = 0;
    for (int before = 0; before < rank; before++) l->origins[peer] += count(call, peer, before, mean);
  }
}

static void read_result(enum kind kind, int n, const struct layout *l, int shift) {
  bool right = true;
  int block = n / size;
  switch (kind) {
  case ALLTOALL:
    for (int peer = 0; peer < size; peer++) right &= holds(dst + peer * block, block, peer, rank * block + shift);
    break;
  case ALLTOALLV:
    for (int peer = 0; peer < size; peer++) right &= holds(dst + l->dst_starts[peer], l->dst_counts[peer], peer, l->origins[peer] + shift);
    break;
  case SENDRECV: right = holds(dst, n, previous, shift); break;
  default: right = holds(dst, n, size, shift);
  }
  if (!right) {
    char why[64];
    snprintf(why, sizeof why, "%s of %d bytes: wrong result", names[kind], 4 * n);
    fail(why);
  }
}

static int by_value(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

// Leaves out the first value, which is that of the warm-up.
static double median(double *values) {
  qsort(values + 1, samples, sizeof *values, by_value);
  return values[1 + samples / 2];
}

// Keeps the ranks at work for 50 ms, so that the first size does not pay for the start of the process.
static void settle(void) {
  for (double began = MPI_Wtime(), elapsed = 0; elapsed < 0.05;) {
    elapsed = MPI_Wtime() - began;
    MPI_Allreduce(MPI_IN_PLACE, &elapsed, 1, MPI_DOUBLE, MPI_MAX, WORLD);
  }
}

static void time_calls(enum kind kind, int bytes) {
  int n = bytes / 4, block = n / size, calls = least((8 << 20) / bytes, 4000 / size / size);
  if (calls < 2) calls = 2;
  if (kind == ALLTOALL) n = block * size;
  double *times = allocate((samples + 1) * sizeof *times);
  struct layout *layouts = allocate(calls * sizeof *layouts);
  int *room = allocate(calls * 5 * size * sizeof *room);
  write_input(kind == ALLTOALLV ? 2 * n : n, 0);
  memset(dst, 0, n * sizeof *dst);
  for (int sample = 0; sample <= samples; sample++) {
    for (int i = 0; i < calls && kind == ALLTOALLV; i++) lay_out(layouts + i, room + i * 5 * size, (uint64_t)sample * calls + i, block);
    MPI_Barrier(WORLD);
    double began = MPI_Wtime();
    for (int i = 0; i < calls; i++) {
      const struct layout *l = layouts + i;
      if (reads) write_input(kind == ALLTOALLV ? l->total : n, 16 * i);
      switch (kind) {
      case ALLTOALL: MPI_Alltoall(src, block, MPI_FLOAT, dst, block, MPI_FLOAT, WORLD); break;
      case ALLTOALLV: MPI_Alltoallv(src, l->src_counts, l->src_starts, MPI_FLOAT, dst, l->dst_counts, l->dst_starts, MPI_FLOAT, WORLD); break;
      case SENDRECV: MPI_Sendrecv(src, n, MPI_FLOAT, next, 0, dst, n, MPI_FLOAT, previous, 0, WORLD, MPI_STATUS_IGNORE); break;
      default: MPI_Allreduce(src, dst, n, MPI_FLOAT, MPI_SUM, WORLD);
      }
      if (reads) read_result(kind, n, l, 16 * i);
    }
    times[sample] = (MPI_Wtime() - began) * 1e6 / calls;
  }
  // A rank that checks must not take the core from one that is still timing.
  MPI_Allreduce(MPI_IN_PLACE, times, samples + 1, MPI_DOUBLE, MPI_MAX, WORLD);
  if (!reads) read_result(kind, n, layouts + calls - 1, 0);
  if (rank == 0) printf("%s,%d,%.4f,\n", names[kind], bytes, median(times));
  free(times), free(layouts), free(room);
}

static int64_t wall_ns(void) {
  struct timespec t;
  clock_gettime(CLOCK_REALTIME, &t);
  return t.tv_sec * INT64_C(1000000000) + t.tv_nsec;
}

static double cpu_us(void) {
  struct rusage u;
  getrusage(RUSAGE_SELF, &u);
  return (u.ru_utime.tv_sec + u.ru_stime.tv_sec) * 1e6 + u.ru_utime.tv_usec + u.ru_stime.tv_usec;
}

static void time_straggler(int bytes) {
  int n = bytes / 4;
  bool straggles = rank == size - 1;
  double *late = allocate((samples + 1) * sizeof *late), *burned = allocate((samples + 1) * sizeof *burned);
  for (int sample = 0; sample <= samples; sample++) {
    write_input(n, sample);
    MPI_Barrier(WORLD);
    double before = cpu_us();
    int64_t entered_left[2] = {0};
    if (straggles && sample > 0) nanosleep(&(struct timespec){.tv_nsec = 400000000}, NULL);
    if (straggles) entered_left[0] = wall_ns();
    MPI_Allreduce(src, dst, n, MPI_FLOAT, MPI_SUM, WORLD);
    entered_left[1] = wall_ns();
    if (!straggles) burned[sample] = (cpu_us() - before) / (size - 1);
    MPI_Allreduce(MPI_IN_PLACE, entered_left, 2, MPI_INT64_T, MPI_MAX, WORLD);
    late[sample] = (entered_left[1] - entered_left[0]) / 1e3;
    read_result(STRAGGLER, n, NULL, sample);
  }
  MPI_Allreduce(MPI_IN_PLACE, burned, samples + 1, MPI_DOUBLE, MPI_SUM, WORLD);
  if (rank == 0) printf("%s,%d,%.4f,%.0f\n", names[STRAGGLER], bytes, median(late), median(burned));
  free(late), free(burned);
}

static void sweep(enum kind kind) {
  int first = kind == ALLTOALLV ? 320 : 8, factor = kind == ALLTOALLV ? 10 : 2;
  for (int64_t bytes = first; bytes <= largest; bytes *= factor) {
    if (bytes < smallest || (bytes < 4 * size && (kind == ALLTOALL || kind == ALLTOALLV))) continue;
    if (kind == STRAGGLER) {
      time_straggler(bytes);
      return;
    }
    time_calls(kind, bytes);
  }
}

static void usage(void) { fail("usage: plain [-b BYTES] [-e BYTES] [-s SAMPLES] [-r] allreduce|alltoall|sendrecv|alltoallv|straggler..."); }

static int number(const char *text) {
  char *end;
  long value = strtol(text, &end, 10);
  if (*end || value < 1 || value > MOST_BYTES) usage();
  return value;
}

static enum kind kind_of(const char *name) {
  enum kind kind = 0;
  while (strcmp(name, names[kind]))
    if (++kind == KINDS) usage();
  return kind;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  next = (rank + 1) % size, previous = (rank + size - 1) % size;
  for (int flag; (flag = getopt(argc, argv, "b:e:s:r")) != -1;) switch (flag) {
    case 'b': smallest = number(optarg); break;
    case 'e': largest = number(optarg); break;
    case 's': samples = number(optarg); break;
    case 'r': reads = true; break;
    default: usage();
    }
  if (optind == argc || smallest > largest) usage();
  size_t capacity = largest;
  for (int i = optind; i < argc; i++)
    if (kind_of(argv[i]) == ALLTOALLV) capacity = 2 * (size_t)largest;

  if (posix_memalign((void **)&src, 4096, capacity) || posix_memalign((void **)&dst, 4096, capacity)) fail("out of memory");
  patterns = allocate((size + 1) * sizeof *patterns);
  for (int owner = 0; owner < size; owner++)
    for (int i = 0; i < 2 * PERIOD; i++) patterns[size][i] += patterns[owner][i] = 1 + owner + i % PERIOD;

  settle();
  if (rank == 0) puts("case,bytes,time_us,cpu_us");
  for (int i = optind; i < argc; i++) sweep(kind_of(argv[i]));
  MPI_Finalize();
}
