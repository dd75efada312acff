// Floating-point operations on one value. Most avoid branches and calls, so that their loops vectorise.
#include <math.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))

INLINE uint32_t float_bits(float x) { return (union { float f; uint32_t u; }){.f = x}.u; }
INLINE float bits_float(uint32_t x) { return (union { float f; uint32_t u; }){.u = x}.f; }
INLINE uint64_t double_bits(double x) { return (union { double f; uint64_t u; }){.f = x}.u; }
INLINE double bits_double(uint64_t x) { return (union { double f; uint64_t u; }){.u = x}.f; }

INLINE float half_to_float(uint32_t h) {
	int32_t size = h & 0x7fff;
	uint32_t normal = ((uint32_t)size << 13) + (size >= 0x7c00 ? 224u << 23 : 112u << 23);
	uint32_t subnormal = float_bits((float)size * 0x1p-24f);
	return bits_float((size < 0x400 ? subnormal : normal) | (h & 0x8000) << 16);
}

INLINE uint16_t float_to_half(float x) {
	int32_t size = float_bits(x) & 0x7fffffff;
	uint32_t normal = ((uint32_t)size - (112u << 23) + 0xfff + (size >> 13 & 1)) >> 13;
	// Floats near 0.5 are 2^-24 apart, as subnormal halves are, so the addition does the rounding.
	uint32_t subnormal = float_bits(bits_float(size) + 0.5f) - float_bits(0.5f);
	uint32_t h = size < 113 << 23 ? subnormal : normal;
	h = size >= 143 << 23 ? 0x7c00 : h;
	h = size > 255 << 23 ? 0x7e00 : h;
	return h | (float_bits(x) >> 16 & 0x8000);
}

// Rounding to odd on the way keeps the second rounding from seeing a false tie.
INLINE uint16_t double_to_half(double x) {
	float near = (float)x;
	return float_to_half(bits_float((float_bits(near) - (fabs(near) > fabs(x))) | (near != x)));
}

INLINE uint16_t float_to_bfloat(float x) {
	uint32_t bits = float_bits(x);
	return (x != x ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// log(1 + x) = k log 2 + 2 atanh(s), where 1 + x = m 2^k and s = (m - 1) / (m + 1). In doubles, seven
// terms of the series are good to 1e-12, far beyond what a float holds.
INLINE float float_log1p(float x) {
	uint64_t bits = double_bits(1.0 + x);
	uint64_t exponent = (bits + (double_bits(1.0) - double_bits(M_SQRT1_2))) >> 52;
	double m = bits_double(bits - ((exponent - 1023) << 52));
	double k = bits_double(double_bits(0x1p52) | exponent) - (0x1p52 + 1023);
	double s = (m - 1) / (m + 1), t = s * s;
	double series = 2 + t * (2. / 3 + t * (2. / 5 + t * (2. / 7 + t * (2. / 9 + t * (2. / 11 + t * (2. / 13))))));
	float y = (float)(k * M_LN2 + s * series);
	y = fabsf(x) < 0x1p-25f ? x : y;
	y = x < INFINITY ? y : x;
	y = x == -1 ? -INFINITY : y;
	return x < -1 ? NAN : y;
}

// Python's rules: the remainder has the divisor's sign, and the quotient is the whole number that
// goes with that remainder, which floor(x / y) is not always.
#define FLOORED(T, f)                                                                \
	INLINE T T##_mod(T x, T y) {                                                     \
		T r = fmod##f(x, y);                                                         \
		return r == 0 ? copysign##f(0, y) : y != 0 && (r < 0) != (y < 0) ? r + y : r; \
	}                                                                                \
	INLINE T T##_floor_div(T x, T y) {                                               \
		if (y == 0)                                                                  \
			return x / y;                                                            \
		T r = fmod##f(x, y), q = (x - r) / y - (r != 0 && (r < 0) != (y < 0));       \
		T whole = floor##f(q);                                                       \
		return q == 0 ? copysign##f(0, x / y) : whole + (q - whole > (T)0.5);        \
	}
FLOORED(float, f)
FLOORED(double, )
