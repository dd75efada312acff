package trie

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATrieAgreesWithAMap(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{0, 1, 30, 20_000} {
		for _, letters := range []int{2, 256} {
			random := func() []byte {
				token := make([]byte, rng.IntN(7))
				for i := range token {
					token[i] = byte(rng.IntN(letters))
				}
				return token
			}
			var b Builder
			ids, tried := map[string]int32{}, [][]byte{nil, {0xFF}}
			for id := range int32(count) {
				token := random()
				require.NoError(t, b.Add(token, id))
				ids[string(token)], tried = id, append(tried, token, random())
			}
			tokens := b.Build()
			for _, token := range tried {
				want, has := ids[string(token)]
				if id, ok := tokens.Lookup(token); ok != has || ok && id != want {
					t.Fatalf("%q gives %d, %v", token, id, ok)
				}
			}
		}
	}
}

func TestAHugeTokenIsRefused(t *testing.T) {
	require.ErrorContains(t, new(Builder).Add(make([]byte, 5000), 3), "token 3 has 5000 bytes")
}
