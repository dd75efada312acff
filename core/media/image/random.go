package image

import (
	"hash/fnv"
	"math/bits"
)

// A generator is splitmix64. What each step draws from it, and in what order, is part of the state format.
type generator uint64

// salt separates the steps, so that a crop and a flip that share a seed are still independent.
func salt(op string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(op)) // a hash never fails
	return h.Sum64()
}

func (g *generator) next() uint64 {
	*g += 0x9e3779b97f4a7c15
	z := uint64(*g)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// uniform draws from [lo, hi). The conversion keeps arm64 from fusing the product with the sum.
func (g *generator) uniform(lo, hi float64) float64 {
	return lo + float64((hi-lo)*(float64(g.next()>>11)*0x1p-53))
}

// below draws from 0 to n-1.
func (g *generator) below(n int) int {
	high, _ := bits.Mul64(g.next(), uint64(n))
	return int(high)
}
