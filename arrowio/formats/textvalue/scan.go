// Package textvalue turns the values of text formats into columns.
//
// Each kind of number has two parsers. The quick one reads eight digits at a time, and gives up on
// all but the usual spelling. Builder.Parse takes what is left, and defines what is accepted.
package textvalue

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
)

// The quick parsers load whole words, so data must have 8 bytes of capacity beyond a byte that ends
// the number. They return where the number ends, or 0 if they give up.

// Word returns the 8 bytes at i, which may lie beyond data's length.
func Word(data []byte, i int) uint64 { return binary.LittleEndian.Uint64(data[i : i+8 : i+8]) }

// Ones has the lowest bit of each byte set.
const Ones = 0x0101010101010101

// Matches has its lowest set bit in the first byte of word that equals the bytes of pattern.
func Matches(word, pattern uint64) uint64 {
	word ^= pattern
	return (word - Ones) &^ word & (0x80 * Ones)
}

// leadingDigits returns how many digits a word starts with, and their value.
func leadingDigits(word uint64) (count int, value uint64) {
	word ^= '0' * Ones
	count = bits.TrailingZeros64((word+0x76*Ones|word)&(0x80*Ones)) >> 3
	return count, eightDigits(word << (64 - 8*uint(count)))
}

// DigitsEnd returns the end of the digits at i.
func DigitsEnd(data []byte, i int) int {
	for {
		word := Word(data, i) ^ '0'*Ones
		if others := (word + 0x76*Ones | word) & (0x80 * Ones); others != 0 {
			return i + bits.TrailingZeros64(others)>>3
		}
		i += 8
	}
}

// eightDigits joins bytes of 0 to 9, of which the lowest is the most significant.
func eightDigits(word uint64) uint64 {
	return ((word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff) * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff) * (10000<<32 + 1) >> 32
}

var (
	tens = [16]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}
	// room[n] is the least value to which n more digits cannot be added within 19.
	room      = [16]uint64{1e19, 1e18, 1e17, 1e16, 1e15, 1e14, 1e13, 1e12, 1e11}
	exactTens = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22}
)

// moreDigits appends the digits at i to value.
func moreDigits(data []byte, i int, value uint64) (_ uint64, end int) {
	for {
		count, part := leadingDigits(Word(data, i))
		if value >= room[count&15] {
			return 0, 0
		}
		if value, i = value*tens[count&15]+part, i+count; count < 8 {
			return value, i
		}
	}
}

func minusAt(data []byte, i int) (one int) {
	if data[i] == '-' {
		one = 1
	}
	return one
}

// Integer reads an int64 that has no leading zero.
func Integer(data []byte, i int) (_ int64, end int) {
	minus := minusAt(data, i)
	i += minus
	word := Word(data, i)
	count, value := leadingDigits(word)
	if end = i + count; count == 0 || byte(word) == '0' && count > 1 {
		return 0, 0
	}
	if count == 8 {
		if value, end = moreDigits(data, end, value); value > math.MaxInt64 {
			return 0, 0
		}
	}
	return int64(value) ^ -int64(minus) + int64(minus), end
}

// AddIntegers appends integers whose bounds are known: from starts[at] to gap before starts[at+1],
// for at = 0, stride and so on. It returns the first at that Integer would give up on.
func (b *Builder) AddIntegers(data []byte, starts []uint32, stride, gap int) (at int) {
	words := b.Words
	for ; at+1 < len(starts); at += stride {
		start := int(starts[at])
		length := int(starts[at+1]) - gap - start
		word := (Word(data, start) ^ '0'*Ones) << (uint(-8*length) & 63)
		value := int64(eightDigits(word))
		if uint(length-1) >= 8 || (word+0x76*Ones|word)&(0x80*Ones) != 0 || value < minOfLength[length&15] {
			var end int
			if value, end = Integer(data, start); end == 0 || end != start+length {
				break
			}
		}
		if !b.Holds(value) {
			break
		}
		words = append(words, uint64(value))
	}
	b.Words = words
	return at
}

// minOfLength tells a leading zero without a branch that each 0 would mislead.
var minOfLength = [16]int64{0, 0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7}

// Float reads the bits of a correctly rounded float64. It gives up on an integer that it would round.
func Float(data []byte, i int, point byte) (_ uint64, end int) {
	minus := minusAt(data, i)
	i += minus
	word := Word(data, i)
	count, digits := leadingDigits(word)
	if end = i + count; count == 0 || byte(word) == '0' && count > 1 {
		return 0, 0
	}
	if count == 8 {
		if digits, end = moreDigits(data, end, digits); end == 0 {
			return 0, 0
		}
	}
	exponent := 0
	if data[end] == point {
		i = end + 1
		count, part := leadingDigits(Word(data, i))
		if count == 0 || digits >= room[count&15] {
			return 0, 0
		}
		if digits, end = digits*tens[count&15]+part, i+count; count == 8 {
			if digits, end = moreDigits(data, end, digits); end == 0 {
				return 0, 0
			}
		}
		exponent = i - end
	} else if digits > 1<<53 {
		return 0, 0
	}
	if data[end]|0x20 == 'e' {
		sign := 1 - 2*minusAt(data, end+1)
		if end++; sign < 0 || data[end] == '+' {
			end++
		}
		count, power := leadingDigits(Word(data, end))
		if count == 0 || count == 8 {
			return 0, 0
		}
		exponent, end = exponent+sign*int(power), end+count
	}
	sign := uint64(minus) << 63
	if digits <= 1<<53 && uint(-exponent) < uint(len(exactTens)) {
		// Both operands are exact, so the one rounding is the right one.
		return sign | math.Float64bits(float64(int64(digits))/exactTens[-exponent]), end
	}
	if value := scaled(digits, exponent); value != 0 {
		return sign | value, end
	}
	return 0, 0
}

const maxPower = 64

// powers[maxPower+q] holds 10^q, rounded down to mantissa × 2^(exponent-64).
var powers = func() (table [2*maxPower + 1]struct {
	mantissa uint64
	exponent int
}) {
	for i := range table {
		q := int64(i - maxPower)
		power := new(big.Float).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(max(q, -q)), nil))
		if q < 0 {
			power = new(big.Float).SetPrec(128).SetMode(big.ToZero).Quo(big.NewFloat(1), power)
		}
		table[i].exponent = power.MantExp(power)
		table[i].mantissa, _ = power.SetMantExp(power, 64).Uint64()
	}
	return table
}()

// scaled returns the bits of digits × 10^exponent, or 0 if one 64-bit product cannot settle them.
// This is the first step of Eisel and Lemire's algorithm.
func scaled(digits uint64, exponent int) uint64 {
	if digits == 0 || uint(exponent+maxPower) >= uint(len(powers)) {
		return 0
	}
	power, shift := powers[exponent+maxPower], bits.LeadingZeros64(digits)
	product, _ := bits.Mul64(digits<<(shift&63), power.mantissa)
	dropped := 10 + product>>63
	// The true product is in [product, product+2), so only this near a tie can it round the other way.
	half := uint64(1) << ((dropped - 1) & 63)
	if (product+1-half)&(2*half-1) <= 1 {
		return 0
	}
	mantissa := (product>>((dropped-1)&63) + 1) >> 1
	// The mantissa's leading bit adds one to the exponent, or two if rounding has carried.
	return uint64(power.exponent-shift+int(dropped)+1074)<<52 + mantissa
}

// Narrow rounds the bits of a float64 from Float to those of a float32. It gives up where rounding
// twice may differ from rounding once, and outside the normal range.
func Narrow(wide uint64) (_ uint64, ok bool) {
	exponent := wide >> 52 & 0x7ff
	ok = wide&(1<<29-1) != 1<<28 && (exponent-(1023-126) < 253 || wide<<1 == 0)
	return uint64(math.Float32bits(float32(math.Float64frombits(wide)))), ok
}
