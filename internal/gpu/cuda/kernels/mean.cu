// The two ends of an average, with the bits of internal/kernel's Mean. A widening says what becomes of one term and of one sum.
struct Averaging {
  Address elements, lanes;
  uint64 bytes; // of the elements
  int64 terms;
  double unit;
};

template <class T, class Lane> struct Integer {
  typedef Lane Wide;
  static DEVICE Wide widen(T x, const Averaging &) { return x; }
  static DEVICE T narrow(Wide sum, const Averaging &p) { return sum / (Lane)p.terms; }
};

template <class T> struct Pair {
  T upper, lower;
};

template <class T, class Lane> struct SplitInteger {
  typedef Pair<Lane> Wide;
  static DEVICE Wide widen(T x, const Averaging &) { return {(Lane)(x >> 32), (uint32)x}; }
  static DEVICE T narrow(Wide sum, const Averaging &p) {
    int64 upper = sum.upper + (sum.lower >> 32), digit = upper / p.terms, carry = upper % p.terms;
    if (carry < 0) digit--, carry += p.terms;
    int64 lower = carry << 32 | (uint32)sum.lower;
    return ((uint64)digit << 32) + lower / p.terms + (digit < 0 && lower % p.terms);
  }
};

template <class T, class Lane> struct Half {
  typedef Lane Wide;
  static DEVICE Wide widen(T x, const Averaging &) { return x.widen(); }
  static DEVICE T narrow(Wide sum, const Averaging &p) {
    const uint64 dropped = (1ull << 39) - 1, mean = bits_as<uint64>(sum / (double)p.terms);
    return T::narrow((float)bits_as<double>((mean | ((mean & dropped) + dropped)) & ~dropped));
  }
};

template <class T, class Lane> struct SplitFloat {
  typedef Pair<Lane> Wide;
  static constexpr double LARGEST = sizeof(T) == 4 ? 0x1.fffffep127 : 0x1.fffffffffffffp1023;
  static DEVICE Wide widen(T x, const Averaging &p) {
    if (!(fabs((double)x) >= p.unit && fabs((double)x) <= LARGEST)) return {0, x};
    double units = trunc(x / p.unit);
    return {(T)units, x - (T)(units * p.unit)};
  }
  static DEVICE T narrow(Wide sum, const Averaging &p) {
    double units = sum.upper, rest = sum.lower, n = p.terms;
    if (units == 0 || !(fabs(rest) <= LARGEST)) return sum.lower / (T)p.terms;
    double whole = trunc(units / n), mean = whole * p.unit + ((units - whole * n) * p.unit + rest) / n;
    return mean > LARGEST ? LARGEST : mean < -LARGEST ? -LARGEST : mean;
  }
};

// Calls f with the address of each element and that of its lanes.
template <class T, class Wide, class F> DEVICE void each_term(const Averaging &p, F f) {
  auto one = [&](uint64 at) { f(p.elements + at, p.lanes + at * (sizeof(Wide) / sizeof(T))); };
  walk<T, T>(p.elements, 0, p.bytes, one, [](uint64) {});
}

#define MEAN(T, How, Lane)                                                                                            \
  KERNEL(widen_##T, Averaging) {                                                                                      \
    typedef How<T, Lane> W;                                                                                           \
    each_term<T, W::Wide>(p, [&](Address x, Address lanes) { store<W::Wide>(lanes, W::widen(load<T>(x), p)); });      \
  }                                                                                                                   \
  KERNEL(narrow_##T, Averaging) {                                                                                     \
    typedef How<T, Lane> W;                                                                                           \
    each_term<T, W::Wide>(p, [&](Address x, Address lanes) { store<T>(x, W::narrow(load<W::Wide>(lanes), p)); });     \
  }

MEAN(int8, Integer, int32)
MEAN(uint8, Integer, int32)
MEAN(int16, Integer, int64)
MEAN(uint16, Integer, int64)
MEAN(int32, Integer, int64)
MEAN(uint32, Integer, int64)
MEAN(int64, SplitInteger, int64)
MEAN(uint64, SplitInteger, int64)
MEAN(float16, Half, float64)
MEAN(bfloat16, Half, float64)
MEAN(float32, SplitFloat, float32)
MEAN(float64, SplitFloat, float64)

// The shortcut of floats, which has no lanes. In their place is one byte, which any thread that finds a huge term sets.
template <class T> DEVICE void find_huge(const Averaging &p) {
  const T unit = p.unit;
  bool huge = false;
  auto note = [&](T x) { huge |= !(x < unit && x > -unit); };
  walk<Vector, T>(
      p.elements, 0, p.bytes,
      [&](uint64 at) {
        Lanes<T> x = bits_as<Lanes<T>>(load<Vector>(p.elements + at));
#pragma unroll
        for (int i = 0; i < Lanes<T>::COUNT; i++) note(x.lane[i]);
      },
      [&](uint64 at) { note(load<T>(p.elements + at)); });
  if (huge) store<uint8>(p.lanes, 1);
}

template <class T> DEVICE void divide(const Averaging &p) {
  walk<Vector, T>(
      p.elements, 0, p.bytes,
      [&](uint64 at) {
        Lanes<T> x = bits_as<Lanes<T>>(load<Vector>(p.elements + at));
#pragma unroll
        for (int i = 0; i < Lanes<T>::COUNT; i++) x.lane[i] /= (T)p.terms;
        store(p.elements + at, bits_as<Vector>(x));
      },
      [&](uint64 at) { store<T>(p.elements + at, load<T>(p.elements + at) / (T)p.terms); });
}

#define SHORTCUT(unused, T)                        \
  KERNEL(huge_##T, Averaging) { find_huge<T>(p); } \
  KERNEL(divide_##T, Averaging) { divide<T>(p); }
FLOAT_TYPES(SHORTCUT, )
