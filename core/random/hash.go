// Package random gives every random draw and order. Nothing here has a state: a draw is a hash of a seed and
// a key, so it is the same on any thread and after any restore.
//
// Saved states depend on every algorithm in this package, so none may change its results. Golden tests pin them.
package random

import "hash/fnv"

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
