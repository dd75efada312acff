package summary

import (
	"math"
	"math/big"
	"math/bits"
)

// sums holds the sum of up to 2^63 integers of 64 bits, and that of their squares. Words are least significant first.
type sums struct {
	values  [2]uint64 // In two's complement.
	squares [3]uint64
}

// add takes a size, and a sign that is all ones for a negative number.
func (s *sums) add(size, sign uint64) {
	var carry uint64
	s.values[0], carry = bits.Add64(s.values[0], size^sign, sign&1)
	s.values[1] += sign + carry
	high, low := bits.Mul64(size, size)
	s.squares[0], carry = bits.Add64(s.squares[0], low, 0)
	s.squares[1], carry = bits.Add64(s.squares[1], high, carry)
	s.squares[2] += carry
}

// addTo adds the sums, as if each integer had been shifted left.
func (s *sums) addTo(values, squares *big.Int, shift uint) {
	join := func(high *big.Int, words []uint64) *big.Int {
		for i := len(words) - 1; i >= 0; i-- {
			high.Lsh(high, 64).Add(high, new(big.Int).SetUint64(words[i]))
		}
		return high
	}
	own := join(big.NewInt(int64(s.values[1])), s.values[:1])
	values.Add(values, own.Lsh(own, shift))
	own = join(new(big.Int), s.squares[:])
	squares.Add(squares, own.Lsh(own, 2*shift))
}

// moments holds the sum of some numbers and of their squares, without any rounding. A float is an integer times a
// power of two, so there are sums for each power, in pages that are made when they are first needed.
type moments struct {
	integers sums
	floats   [(1 << exponentBits) / pageSize]*[pageSize]sums
}

const (
	exponentBits, fractionBits = 11, 52
	pageSize                   = 32
	pointBits                  = 1074 // Every float64 is a multiple of 2^-1074.
)

func (m *moments) addFloat(x float64) {
	word := math.Float64bits(x)
	exponent := word >> fractionBits % (1 << exponentBits)
	page := m.floats[exponent/pageSize]
	if page == nil {
		page = new([pageSize]sums)
		m.floats[exponent/pageSize] = page
	}
	page[exponent%pageSize].add(word%(1<<fractionBits)|min(exponent, 1)<<fractionBits, uint64(int64(word)>>63))
}

// totals returns the two sums, in units of 2^-pointBits and of its square.
func (m *moments) totals() (values, squares *big.Int) {
	values, squares = new(big.Int), new(big.Int)
	m.integers.addTo(values, squares, pointBits)
	for number, page := range m.floats {
		for i := 0; page != nil && i < pageSize; i++ {
			if page[i] != (sums{}) {
				page[i].addTo(values, squares, uint(max(number*pageSize+i, 1)-1))
			}
		}
	}
	return values, squares
}

// mean is that of n finite numbers.
func (m *moments) mean(n int64) *big.Rat {
	values, _ := m.totals()
	return new(big.Rat).SetFrac(values, new(big.Int).Lsh(big.NewInt(n), pointBits))
}

// deviation is the standard deviation of a sample of n finite numbers, of which there are at least two.
func (m *moments) deviation(n int64) float64 {
	const precision = 256
	values, squares := m.totals()
	count := big.NewInt(n)
	spread := squares.Sub(squares.Mul(squares, count), values.Mul(values, values))
	pairs := count.Lsh(count.Mul(count, big.NewInt(n-1)), 2*pointBits)
	variance := new(big.Float).SetPrec(precision).Quo(new(big.Float).SetInt(spread), new(big.Float).SetInt(pairs))
	deviation, _ := variance.Sqrt(variance).Float64()
	return deviation
}
