package inflate

import (
	"bytes"
	"compress/flate"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// mixedBytes has literals whose codes are of all lengths, and matches of all lengths and distances.
func mixedBytes(rng *rand.Rand, n int) []byte {
	var out []byte
	for spread := math.Exp(5 * rng.Float64()); len(out) < n; {
		for range rng.IntN(40) {
			out = append(out, byte(int(rng.ExpFloat64()*spread)))
		}
		if len(out) > 0 {
			distance := 1 + rng.IntN(min(len(out), 1<<rng.IntN(16)))
			for range rng.IntN(1 << rng.IntN(10)) {
				out = append(out, out[len(out)-distance])
			}
		}
	}
	return out[:n]
}

func deflated(t testing.TB, plain []byte, level int) []byte {
	var out bytes.Buffer
	w, err := flate.NewWriter(&out, level)
	require.NoError(t, err)
	for part := range slices.Chunk(plain, len(plain)/2+1) {
		_, err = w.Write(part)
		require.NoError(t, err)
		require.NoError(t, w.Flush())
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

const slack = 64

// hasAVX2 holds if there is a method beyond the plain and the portable one.
var hasAVX2 = method > 1

// inflated also checks that nothing is written past the slack.
func inflated(t *testing.T, d *Prefix, stream []byte, n int, avx2 bool) ([]byte, bool) {
	out := make([]byte, n+2*slack)
	ok := d.Fill(out[:n], slices.Concat(stream, []byte("adlr"), make([]byte, slack))[:len(stream)+4], avx2)
	require.Equal(t, make([]byte, slack), out[n+slack:])
	return out[:n], ok
}

func TestAPrefixIsAnyStartOfAStream(t *testing.T) {
	var d Prefix
	rng := rand.New(rand.NewPCG(3, 4))
	for i := range 120 {
		avx2 := hasAVX2 && i < 80
		plain := mixedBytes(rng, 1+rng.IntN(4<<(i%16)))
		stream := deflated(t, plain, []int{flate.HuffmanOnly, flate.NoCompression, 1, 6, 9}[i%5])
		for _, n := range []int{len(plain), 1 + rng.IntN(len(plain))} {
			got, ok := inflated(t, &d, stream, n, avx2)
			require.True(t, ok && bytes.Equal(plain[:n], got), "case %d, %d of %d bytes", i, n, len(plain))
		}
		_, ok := inflated(t, &d, stream, len(plain)+1, avx2)
		require.False(t, ok, "case %d", i)
		if len(stream) > 100 {
			_, ok = inflated(t, &d, stream[:len(stream)/2], len(plain), avx2)
			require.False(t, ok, "case %d", i)
		}
	}
}

// Whatever Go's decoder reads of a whole stream, ours reads alike.
func FuzzPrefix(f *testing.F) {
	for _, level := range []int{flate.HuffmanOnly, flate.NoCompression, 9} {
		f.Add(deflated(f, mixedBytes(rand.New(rand.NewPCG(5, 6)), 900), level))
	}
	var d Prefix
	f.Fuzz(func(t *testing.T, raw []byte) {
		const most = 1 << 14
		inflated(t, &d, raw, most, hasAVX2)
		if want, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(raw)), most)); err == nil {
			got, ok := inflated(t, &d, raw, len(want), hasAVX2)
			require.True(t, ok && bytes.Equal(want, got))
		}
	})
}
