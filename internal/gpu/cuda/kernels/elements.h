// The element types that C lacks. Halves are computed in float32, and rounded to nearest even.
typedef float float32;
typedef double float64;

template <class To, class From> DEVICE To bits_as(From from) {
  static_assert(sizeof(To) <= sizeof(From), "takes the first bytes");
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

struct float16 {
  uint16 bits;
  DEVICE float widen() const { return from_ieee_half(bits); }
  static DEVICE float16 narrow(float f) { return {to_ieee_half(f)}; }
};

// GPUs before compute capability 8.0 have no instruction for these.
struct bfloat16 {
  uint16 bits;
  DEVICE float widen() const { return bits_as<float>((uint32)bits << 16); }
  static DEVICE bfloat16 narrow(float f) {
    uint32 u = bits_as<uint32>(f);
    return {(uint16)(f != f ? u >> 16 | 0x40 : (u + 0x7fff + (u >> 16 & 1)) >> 16)};
  }
};

template <class T> struct Complex {
  T re, im;
};
typedef Complex<float> complex64;
typedef Complex<double> complex128;

// An element of minloc and maxloc. The value is in the first bytes of its field.
template <class T> struct Loc {
  uint64 padded;
  int64 index;
  DEVICE T value() const { return bits_as<T>(padded); }
};

#define UNSIGNED_TYPES(X, name) X(name, uint8) X(name, uint16) X(name, uint32) X(name, uint64)
#define SIGNED_TYPES(X, name) X(name, int8) X(name, int16) X(name, int32) X(name, int64)
#define FLOAT_TYPES(X, name) X(name, float32) X(name, float64)
#define HALF_TYPES(X, name) X(name, float16) X(name, bfloat16)
