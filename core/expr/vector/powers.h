// Logarithms, exponentials and powers, without branches or calls. They use only operations that IEEE 754
// defines exactly, so every processor gives the same bits. Each is within one unit in the last place.
// Include floats.h first.

// How many terms of a series are summed.
enum precision { FOR_FLOAT, FOR_DOUBLE };

// log 2 in two parts. The first has 32 bits, so its product with any exponent is exact.
#define LN2_HIGH 0x1.62e42feep-1
#define LN2_LOW 0x1.a39ef35793c76p-33

// log x = k log 2 + 2 atanh(s), where x = (1 + f) 2^k and s = f / (2 + f). Since 2s = f - sf, the
// largest term is f itself, which is exact.
INLINE double natural_log(double x, enum precision precision) {
	double scale = x < 0x1p-1022 ? 0x1p54 : 1, bias = x < 0x1p-1022 ? 1023 + 54 : 1023;
	uint64_t bits = double_bits(x * scale);
	uint64_t exponent = (bits + (double_bits(1.0) - double_bits(M_SQRT1_2))) >> 52;
	double f = bits_double(bits - ((exponent - 1023) << 52)) - 1;
	double k = bits_double(double_bits(0x1p52) | exponent) - 0x1p52 - bias;
	double s = f / (2 + f), t = s * s, half_square = 0.5 * f * f;
	double tail = 2. / 13;
	if (precision == FOR_DOUBLE)
		tail += t * (2. / 15 + t * (2. / 17 + t * (2. / 19 + t * (2. / 21 + t * (2. / 23)))));
	double series = t * (2. / 3 + t * (2. / 5 + t * (2. / 7 + t * (2. / 9 + t * (2. / 11 + t * tail)))));
	double y = k * LN2_HIGH + (f - (half_square - (s * (half_square + series) + k * LN2_LOW)));
	y = x < INFINITY ? y : x;
	y = x == 0 ? -INFINITY : y;
	return x < 0 ? NAN : y;
}

// Adding this to a small number rounds it to a whole one, which is then in the sum's low bits.
#define ROUNDER 0x1.8p52

INLINE double power_of_two(double whole) { return bits_double((double_bits(whole + ROUNDER) + 1023) << 52); }

// exp x = 2^k exp r, where |r| is at most half of log 2. 2^k is applied in two halves, so that each is a normal number.
INLINE double exponential(double x, enum precision precision) {
	double inside = x < -750 ? -750 : x;
	inside = inside > 750 ? 750 : inside;
	double k = inside * M_LOG2E + ROUNDER - ROUNDER, half = 0.5 * k + ROUNDER - ROUNDER;
	double high = inside - k * LN2_HIGH, low = k * LN2_LOW, r = high - low;
	double tail = 1. / 362880;
	if (precision == FOR_DOUBLE)
		tail += r * (1. / 3628800 + r * (1. / 39916800 + r * (1. / 479001600 + r * (1. / 6227020800))));
	double series = 1. / 2 + r * (1. / 6 + r * (1. / 24 + r * (1. / 120 + r * (1. / 720 + r * (1. / 5040 + r * (1. / 40320 + r * tail))))));
	double y = (1 + (high + (r * r * series - low))) * power_of_two(half) * power_of_two(k - half);
	return x == x ? y : x;
}

// The special cases are those of C's powf. Every float from 2^24 on is even. Choices are made with masks, or the
// compiler would branch around the long computation, and not vectorise it.
INLINE float float_pow(float x, float y) {
	float size = (float)exponential(y * natural_log(fabsf(x), FOR_DOUBLE), FOR_FLOAT);
	uint32_t is_one = (y == 0) | (fabsf(x) == 1);
	size = bits_float((float_bits(size) & (is_one - 1)) | (float_bits(1) & -is_one));
	int32_t whole = (int32_t)bits_float(float_bits(y) & -(uint32_t)(fabsf(y) < 0x1p24f));
	uint32_t fractional = (fabsf(y) < 0x1p24f) & ((float)whole != y);
	uint32_t sign = float_bits(x) & ((uint32_t)whole & ~fractional) << 31;
	uint32_t undefined = ((x < 0) & (x > -INFINITY) & fractional) | ((y != y) & (x != 1)) | (size != size);
	return bits_float(((float_bits(size) | sign) & (undefined - 1)) | (float_bits(NAN) & -undefined));
}
