package compression

import (
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/storage"
)

// What Python's lzma and bz2 make of the lines.
var (
	lines   = strings.Repeat("one\ntwo\n", 50)
	streams = map[Codec][]byte{
		XZ: fromHex("fd377a585a000004e6d6b4460200210116000000742fe5a3e0018f00105d00379b88ccf6c66031d9a905221cc7300000355ffdb3bb5536" +
			"0c00012c90030000006e998870b1c467fb020000000004595a"),
		Bzip2: fromHex("425a6839314159265359f3bd6745000095c180001002018480200020a5469a0c0311751622ea2d45e22d45f177245385090f3bd67450"),
	}
)

func fromHex(digits string) []byte {
	data, _ := hex.DecodeString(digits)
	return data
}

func TestXZAndBzip2EndOnlyAfterAWholeStream(t *testing.T) {
	for codec, stream := range streams {
		stored := slices.Concat(stream, stream)
		for size := 10; size <= len(stored); size++ {
			got, err := readFrom(t, stored[:size], 0)
			require.True(t, strings.HasPrefix(lines+lines, string(got)), "%s at %d", codec, size)
			if size%len(stream) == 0 {
				require.NoError(t, err)
				require.Len(t, got, size/len(stream)*len(lines))
			} else {
				require.ErrorIs(t, err, storage.ErrCutShort, "%s at %d", codec, size)
			}
		}
	}
}

func TestAFlippedBitInXZOrBzip2IsNeverSilent(t *testing.T) {
	for codec, stream := range streams {
		for at := 10; at < len(stream); at++ {
			stored := slices.Clone(stream)
			stored[at] ^= 4
			if got, err := readFrom(t, stored, 0); err == nil {
				require.Equal(t, lines, string(got), "%s at %d", codec, at)
			}
		}
		_, err := readFrom(t, slices.Concat(stream, text(40)), 0)
		require.ErrorContains(t, err, "damaged", codec)
	}
}
