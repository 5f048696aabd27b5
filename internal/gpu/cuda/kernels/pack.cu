// Many copies in one launch. Each row of the grid makes one.
enum { PIECES = 128 };

struct Piece {
  Address dst, src;
  uint64 bytes;
};

struct Pieces {
  Piece piece[PIECES];
};

template <class Wide> DEVICE void copy(Piece p) {
  walk<Wide, uint8>(
      p.dst, p.dst ^ p.src, p.bytes,
      [&](uint64 at) { store(p.dst + at, load<Wide>(p.src + at)); },
      [&](uint64 at) { store(p.dst + at, load<uint8>(p.src + at)); });
}

KERNEL(pack, Pieces) {
  const Piece piece = p.piece[blockIdx.y];
  const Address differences = piece.dst ^ piece.src;
  if (differences % 16 == 0)
    copy<Vector>(piece);
  else if (differences % 8 == 0)
    copy<uint64>(piece);
  else if (differences % 4 == 0)
    copy<uint32>(piece);
  else
    copy<uint16>(piece);
}
