package random

import (
	"iter"
	"math"
	"math/bits"
	"slices"
)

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
	if p.worthTabling(int64(len(places))) {
		p.tabulate().apply(places)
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

// Items yields the items at n places from first on, in blocks that share one buffer.
func (p *Permutation) Items(first, n int64) iter.Seq[[]int64] {
	apply := p.Apply
	if p.worthTabling(n) {
		apply = p.tabulate().apply
	}
	return func(yield func([]int64) bool) {
		buffer := make([]int64, min(n, 512))
		for done := int64(0); done < n; done += int64(len(buffer)) {
			block := buffer[:min(int64(len(buffer)), n-done)]
			for i := range block {
				block[i] = first + done + int64(i)
			}
			if apply(block); !yield(block) {
				return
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
