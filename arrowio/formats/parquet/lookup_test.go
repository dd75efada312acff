package parquet

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"headrace/arrowio/propertytest"
)

// packedRun encodes whole groups of indices, a bit at a time.
func packedRun(indices []int, bits int) hybrid {
	packed := make([]byte, len(indices)*bits/8)
	for bit := range len(indices) * bits {
		packed[bit/8] |= byte(indices[bit/bits]>>(bit%bits)&1) << (bit % 8)
	}
	data := append(binary.AppendUvarint(nil, uint64(len(indices)/8<<1|1)), packed...)
	return hybrid{slices.Grow(data, padding), bits}
}

func checkRisingIndices[T uint32 | uint64](t *testing.T, width int) {
	dictionary := make([]T, 1<<21+64)
	for i := range dictionary {
		dictionary[i] = T(i)*2654435761 + 1
	}
	propertytest.Check(t, func(t *rapid.T) {
		for bits := 12; bits <= 21; bits++ {
			// The dictionary ends near the largest index, and the indices count up to it and wrap.
			entries := 1<<bits + rapid.IntRange(-20, 20).Draw(t, "spare entries")
			first, indices := 1<<bits-rapid.IntRange(1, 100).Draw(t, "first"), make([]int, 32)
			for i := range indices {
				indices[i] = (first + i) % (1 << bits)
			}
			indices[rapid.IntRange(0, 31).Draw(t, "odd one")] ^= 1 << rapid.IntRange(0, bits-1).Draw(t, "bit")
			skip := rapid.IntRange(0, 9).Draw(t, "skip")
			got := make([]T, len(indices)-skip)
			err := packedRun(indices, bits).lookUp(unsafecast.Slice[byte](got), unsafecast.Slice[byte](dictionary[:entries]), width, skip)
			if slices.Max(indices[skip:]) >= entries {
				require.Equal(t, errBadIndex, err)
				continue
			}
			require.NoError(t, err)
			for i, index := range indices[skip:] {
				require.Equal(t, dictionary[index], got[i])
			}
		}
	})
}

func TestIndicesThatAlmostCountUpwardsAreEachLookedUp(t *testing.T) {
	checkRisingIndices[uint32](t, 4)
	checkRisingIndices[uint64](t, 8)
}
