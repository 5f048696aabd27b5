// A product of float32 matrices with any strides, and a last step for each element. A block computes a tile
// of the result from slices of the factors in shared memory, and each of its threads a patch of that tile.
enum { TILE = 64, DEPTH = 16, PATCH = 4, SIDE = TILE / PATCH };
static_assert(SIDE * SIDE == THREADS, "one patch for each thread");

enum Finish : int64 { ADD, TANH, TANH_GRADIENT };

struct MatMul {
  Address c, a, b, e;
  uint64 m, n, k;
  uint64 a_row, a_col, b_row, b_col;
  Finish finish;
};

// The extra column spreads the stores of a warp over the memory's banks.
typedef float Slice[DEPTH][TILE + 1];

struct Patch {
  float sum[PATCH][PATCH];
};

// Sets slice[q][i] to the factor's element at i along the tile and q along the sum, or to 0 beyond its edges.
// Neighbouring threads go the way in which elements are neighbours.
DEVICE void fetch(Slice slice, Address corner, uint64 length, uint64 stride, uint64 depth, uint64 depth_stride) {
#pragma unroll
  for (uint32 round = 0; round < TILE * DEPTH / THREADS; round++) {
    uint32 at = round * THREADS + threadIdx.x;
    uint32 i = stride == 1 ? at % TILE : at / DEPTH, q = stride == 1 ? at / TILE : at % DEPTH;
    slice[q][i] = i < length && q < depth ? load<float>(corner + 4 * (i * stride + q * depth_stride)) : 0;
  }
}

// A patch's elements are SIDE apart, so that a warp reads and writes neighbours.
DEVICE uint32 patch_row(int i) { return threadIdx.x / SIDE + SIDE * i; }
DEVICE uint32 patch_column(int j) { return threadIdx.x % SIDE + SIDE * j; }

DEVICE void accumulate(Patch &patch, const Slice a, const Slice b) {
#pragma unroll
  for (int q = 0; q < DEPTH; q++)
#pragma unroll
    for (int i = 0; i < PATCH; i++)
#pragma unroll
      for (int j = 0; j < PATCH; j++) patch.sum[i][j] = fmaf(a[q][patch_row(i)], b[q][patch_column(j)], patch.sum[i][j]);
}

DEVICE void finish(const MatMul &p, uint64 row, uint64 column, float s) {
  if (row >= p.m || column >= p.n) return;
  const uint64 at = 4 * (row * p.n + column);
  if (p.finish == TANH) return store(p.c + at, tanhf(s));
  const float e = load<float>(p.e + at);
  store(p.c + at, p.finish == ADD ? e + s : s * (1 - e * e));
}

BLOCK_KERNEL(matmul, MatMul) {
  __shared__ Slice a, b;
  PerThread<Patch> patch;
  const uint64 across = (p.n + TILE - 1) / TILE, tiles = (p.m + TILE - 1) / TILE * across;
  for (uint64 tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const uint64 top = tile / across * TILE, left = tile % across * TILE;
    each_thread([&] { patch.own() = Patch{}; });
    for (uint64 q = 0; q < p.k; q += DEPTH) {
      each_thread([&] {
        fetch(a, p.a + 4 * (top * p.a_row + q * p.a_col), p.m - top, p.a_row, p.k - q, p.a_col);
        fetch(b, p.b + 4 * (left * p.b_col + q * p.b_row), p.n - left, p.b_col, p.k - q, p.b_row);
      });
      each_thread([&] { accumulate(patch.own(), a, b); });
    }
    each_thread([&] {
#pragma unroll
      for (int i = 0; i < PATCH; i++)
#pragma unroll
        for (int j = 0; j < PATCH; j++) finish(p, top + patch_row(i), left + patch_column(j), patch.own().sum[i][j]);
    });
  }
}
