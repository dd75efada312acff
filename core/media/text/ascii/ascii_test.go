package ascii

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachLoopAgreesWithItsDefinition(t *testing.T) {
	defer func(had bool) { useVectors = had }(useVectors)
	rng := rand.New(rand.NewPCG(1, 2))
	for _, useVectors = range []bool{useVectors, false} {
		for size := range 600 {
			text, stop := make([]byte, size/2), byte(rng.IntN(400))
			for i := range text {
				if text[i] = byte(rng.IntN(128)); rng.IntN(150) == 0 {
					text[i] += 128
				}
			}
			firstOr := func(f func(byte) bool) int { return slices.IndexFunc(append(slices.Clone(text), 0xFF), f) }
			require.Equal(t, firstOr(func(c byte) bool { return c >= 128 }), Prefix(text))

			to := rng.Perm(128)
			table := NewTable(func(c byte) []byte {
				if c == stop {
					return nil
				}
				return []byte{byte(to[c])}
			})
			want := []byte("x")
			for _, c := range text[:firstOr(func(c byte) bool { return c >= 128 || c == stop })] {
				want = append(want, byte(to[c]))
			}
			got, n := table.Translate([]byte("x"), text)
			require.True(t, bytes.Equal(want, got) && n == len(want)-1, "%q", text)

			old, replacement := to[0]%2, "wxyz"[:size%5]
			few := make([]byte, len(text))
			for i, c := range text {
				few[i] = c % 3
			}
			require.Equal(t, "x"+strings.ReplaceAll(string(few), string(rune(old)), replacement),
				string(NewReplacer(byte(old), replacement).Append([]byte("x"), few)))

			limit := rng.IntN(129)
			set := NewSet(func(r rune) bool { return to[r] < limit })
			masks, places := slices.Repeat([]uint64{1}, len(text)/64+1), []int32{-1}
			for i, c := range text {
				if c < 128 && to[c] < limit {
					places = append(places, int32(7+i))
				}
			}
			set.Masks(masks, text)
			require.Equal(t, places, AppendPlaces([]int32{-1}, masks, 7))
		}
	}
}
