package core

import (
	"hash/fnv"
	"math"
	"math/bits"
	"slices"
)

// Saved states depend on every algorithm in this file: none may change its results.

const golden = 0x9e3779b97f4a7c15

// mix is the finaliser of SplitMix64, a bijection.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Hash folds a value into a hash. For any one hash, different values give different results.
func Hash(hash, value uint64) uint64 { return mix(hash + golden*(value+1)) }

// HashAll hashes a sequence of values.
func HashAll(values ...uint64) (hash uint64) {
	for _, v := range values {
		hash = Hash(hash, v)
	}
	return hash
}

// HashText hashes a name.
func HashText(text string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(text))
	return mix(h.Sum64())
}

// A Permutation is a random order of 0 to n-1 that takes no memory, and can be read at any place.
type Permutation struct {
	n, high, low uint64
	keys         [6]uint64
}

// Below this size a Feistel network's halves are too narrow to reach all orders evenly.
const smallPermutation = 64

// NewPermutation returns the order that a seed gives to n items.
func NewPermutation(n int64, seed uint64) Permutation {
	p := Permutation{n: uint64(n), high: max(uint64(math.Sqrt(float64(n))), 1)}
	p.low = (p.n + p.high - 1) / p.high
	for i := range p.keys {
		p.keys[i] = Hash(seed, uint64(i))
	}
	return p
}

func below(random, n uint64) uint64 {
	scaled, _ := bits.Mul64(random, n)
	return scaled
}

// Apply replaces each place with the item that stands there.
func (p *Permutation) Apply(places []int64) {
	if p.n <= smallPermutation {
		var order [smallPermutation]int64
		for i := range p.n {
			j := below(Hash(p.keys[0], i), i+1)
			order[i], order[j] = order[j], int64(i)
		}
		for i, place := range places {
			places[i] = order[place]
		}
		return
	}
	if uint64(len(places)) >= 8*(p.high+p.low) {
		p.applyByTables(places)
		return
	}
	// Round by round over a block, since one place's rounds each wait for the one before.
	var high, low [256]uint64
	for block := range slices.Chunk(places, len(high)) {
		for i, place := range block {
			high[i], low[i] = uint64(place)/p.low, uint64(place)%p.low
		}
		p.scramble(high[:len(block)], low[:len(block)])
		for i := range block {
			if block[i] = int64(high[i]*p.low + low[i]); block[i] >= int64(p.n) {
				block[i] = p.walk(high[i], low[i])
			}
		}
	}
}

// walk goes on from an item beyond the last: the network permutes high × low, slightly more than n.
func (p *Permutation) walk(high, low uint64) int64 {
	halves := []uint64{high, low}
	for halves[0]*p.low+halves[1] >= p.n {
		p.scramble(halves[:1], halves[1:])
	}
	return int64(halves[0]*p.low + halves[1])
}

// applyByTables first lists what each round adds for each value of the other half. That pays when
// there are far more places than such values.
func (p *Permutation) applyByTables(places []int64) {
	highs, lows := p.high, p.low
	values := make([]uint64, max(highs, lows))
	for i := range values {
		values[i] = uint64(i)
	}
	var tables [len(p.keys)][]uint64
	for k, key := range p.keys {
		tables[k] = make([]uint64, len(values))
		feistelRound(tables[k], values, [2]uint64{highs, lows}[k%2], key)
	}
	var halves [256][2]uint64
	var row, rowStart uint64 // Places mostly come in order, which spares the division.
	for block := range slices.Chunk(places, len(halves)) {
		for i, place := range block {
			if uint64(place)-rowStart >= lows {
				row = uint64(place) / lows
				rowStart = row * lows
			}
			halves[i] = [2]uint64{row, uint64(place) - rowStart}
		}
		for k := 0; k < len(tables); k += 2 {
			tabledRounds(halves[:len(block)], highs, lows, tables[k], tables[k+1])
		}
		for i, h := range halves[:len(block)] {
			if block[i] = int64(h[0]*lows + h[1]); block[i] >= int64(p.n) {
				block[i] = p.walk(h[0], h[1])
			}
		}
	}
}

func tabledRounds(halves [][2]uint64, highs, lows uint64, toHigh, toLow []uint64) {
	for i := range halves {
		h := &halves[i]
		// The compiler would make min a branch here, since the result is an index.
		high := h[0] + toHigh[h[1]] - highs
		high += highs & uint64(int64(high)>>63)
		low := h[1] + toLow[high]
		h[0], h[1] = high, min(low, low-lows)
	}
}

func (p *Permutation) scramble(high, low []uint64) {
	for k := 0; k < len(p.keys); k += 2 {
		feistelRound(high, low, p.high, p.keys[k])
		feistelRound(low, high, p.low, p.keys[k+1])
	}
}

func feistelRound(half, other []uint64, size, key uint64) {
	for i, x := range other[:len(half)] {
		x = (x + key) * 0xbf58476d1ce4e5b9
		sum := half[i] + below((x^x>>32)*0x94d049bb133111eb, size)
		half[i] = min(sum, sum-size)
	}
}
