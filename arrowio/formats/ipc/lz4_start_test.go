package ipc

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"
)

func FuzzTheStartOfAnLZ4BlockIsTheLibrarys(f *testing.F) {
	const size = 6000
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 200 {
		plain := []byte{0}
		for len(plain) < size {
			for range rng.IntN(1 << rng.IntN(1+i%10)) {
				plain = append(plain, byte(rng.Int()))
			}
			distance := 1 + rng.IntN(min(len(plain), 1<<rng.IntN(12)))
			for range rng.IntN(8 << rng.IntN(1+i%7)) {
				plain = append(plain, plain[len(plain)-distance])
			}
		}
		block := make([]byte, lz4.CompressBlockBound(size))
		n, _ := lz4.CompressBlock(plain[:size], block, nil)
		block[rng.IntN(n)] ^= byte(i % 2 * i)
		f.Add(block[:n])
	}
	f.Fuzz(func(t *testing.T, block []byte) {
		want, got := make([]byte, size), make([]byte, size+100)
		wanted, wantErr := lz4.UncompressBlock(block, want)
		done, rest := decodeLZ4Start(got[:size], 0, block)
		n, err := lz4.UncompressBlockWithDict(rest, got[done:size:size], got[:done])
		require.Equal(t, wantErr, err)
		require.True(t, err != nil || bytes.Equal(want[:wanted], got[:done+n]))
		require.Equal(t, make([]byte, 100), got[size:])
	})
}
