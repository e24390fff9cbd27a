// half and half2. Arithmetic is done in float and rounded once.
#pragma once

struct __half {
  _Float16 value;
  __half() = default;
  __half(float x) : value(x) {}
  operator float() const { return value; }
};
struct alignas(4) __half2 { __half x, y; };
using half = __half;
using half2 = __half2;

inline float __half2float(half x) { return x; }
inline half __float2half(float x) { return x; }
inline half __float2half_rn(float x) { return x; }
inline half __int2half_rn(int x) { return float(x); }
inline unsigned short __half_as_ushort(half x) { return __builtin_bit_cast(unsigned short, x); }
inline short __half_as_short(half x) { return __builtin_bit_cast(short, x); }
inline half __ushort_as_half(unsigned short x) { return __builtin_bit_cast(half, x); }
inline half __short_as_half(short x) { return __builtin_bit_cast(half, x); }
inline float2 __half22float2(half2 pair) { return {pair.x, pair.y}; }
inline half2 __float22half2_rn(float2 pair) { return {pair.x, pair.y}; }
inline half2 __floats2half2_rn(float x, float y) { return {x, y}; }
inline half2 __float2half2_rn(float x) { return {x, x}; }
inline half2 __halves2half2(half x, half y) { return {x, y}; }
inline half2 make_half2(half x, half y) { return {x, y}; }
inline half2 __half2half2(half x) { return {x, x}; }
inline half __low2half(half2 pair) { return pair.x; }
inline half __high2half(half2 pair) { return pair.y; }
inline float __low2float(half2 pair) { return pair.x; }
inline float __high2float(half2 pair) { return pair.y; }

#define SIM_HALF_FUNCTION(name, result)                                     \
  inline half name(half x, half y) { const float a = x, b = y; return result; } \
  inline half2 name##2(half2 a, half2 b) { return {name(a.x, b.x), name(a.y, b.y)}; }
SIM_HALF_FUNCTION(__hadd, a + b)
SIM_HALF_FUNCTION(__hsub, a - b)
SIM_HALF_FUNCTION(__hmul, a * b)
SIM_HALF_FUNCTION(__hmin, min(a, b))
SIM_HALF_FUNCTION(__hmax, max(a, b))

#define SIM_HALF_OPERATOR(symbol, name)                                          \
  inline half operator symbol(half a, half b) { return name(a, b); }             \
  inline half2 operator symbol(half2 a, half2 b) { return name##2(a, b); }       \
  inline half& operator symbol##=(half& a, half b) { return a = name(a, b); }    \
  inline half2& operator symbol##=(half2& a, half2 b) { return a = name##2(a, b); }
SIM_HALF_OPERATOR(+, __hadd)
SIM_HALF_OPERATOR(-, __hsub)
SIM_HALF_OPERATOR(*, __hmul)

inline half __hfma(half a, half b, half c) { return fmaf(a, b, c); }
inline half2 __hfma2(half2 a, half2 b, half2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }
inline half __hneg(half x) { return -float(x); }
inline half __habs(half x) { return fabsf(x); }
inline bool __hlt(half a, half b) { return float(a) < float(b); }
inline bool __hgt(half a, half b) { return float(a) > float(b); }
inline bool __heq(half a, half b) { return float(a) == float(b); }
