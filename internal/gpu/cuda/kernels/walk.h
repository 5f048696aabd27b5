// How a row of blocks shares out a range of bytes.

// A Vector's bytes as elements.
template <class T> struct Lanes {
  enum { COUNT = sizeof(Vector) / sizeof(T) };
  T lane[COUNT];
};

// Calls wide with the offset of each aligned Wide that lies in the range, and narrow with that of each
// Narrow before and after them. The range starts at start in one operand; differences has the bits in
// which another's address differs from that. Where they cannot all be aligned, everything is narrow.
template <class Wide, class Narrow, class W, class N>
DEVICE void walk(Address start, Address differences, uint64 bytes, W wide, N narrow) {
  const uint64 thread = (uint64)blockIdx.x * THREADS + threadIdx.x, threads = (uint64)gridDim.x * THREADS;
  uint64 head = -start % sizeof(Wide);
  if (differences % sizeof(Wide) || head % sizeof(Narrow) || head > bytes) head = bytes;
  const uint64 body = (bytes - head) / sizeof(Wide) * sizeof(Wide);

#pragma unroll 1
  for (uint64 at = thread * sizeof(Wide); at < body; at += threads * sizeof(Wide)) wide(head + at);
#pragma unroll 1
  for (uint64 at = thread * sizeof(Narrow); at < bytes - body; at += threads * sizeof(Narrow)) narrow(at < head ? at : at + body);
}
