package normalizer

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// The reference would panic on most of these, so only our own limits can be checked.
func TestARandomCharsmapIsReadWithinItsBounds(t *testing.T) {
	rng, changed := rand.New(rand.NewPCG(1, 2)), 0
	const units, text = 512, "The quick brown fox\r\njumps\x00 over é\u0301水\xff\xe6"
	for range 50 {
		charsmap := binary.LittleEndian.AppendUint32(nil, 4*units)
		for i := range uint32(units) {
			unit := []uint32{rng.Uint32N(2*units)<<10 | 1<<8 | i%256, rng.Uint32N(16), rng.Uint32()}[rng.IntN(3)]
			if i == 0 {
				unit = 0
			}
			charsmap = binary.LittleEndian.AppendUint32(charsmap, unit)
		}
		p, err := newPrecompiled(append(charsmap, "é\x00水x"...))
		require.NoError(t, err)
		n := Normalizer{steps: []step{p, forms["NFKC"](), lowercase()}}
		result, lead, err := n.Normalize([]byte(text), true, &Scratch{})
		require.NoError(t, err)
		require.LessOrEqual(t, lead, len(result))
		if len(result) != len(text) {
			changed++
		}
	}
	require.Greater(t, changed, 25)
}
