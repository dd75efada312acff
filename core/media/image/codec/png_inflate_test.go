package codec

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/core/media/image/raster"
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
	w, err := zlib.NewWriterLevel(&out, level)
	require.NoError(t, err)
	for part := range slices.Chunk(plain, len(plain)/2+1) {
		_, err = w.Write(part)
		require.NoError(t, err)
		require.NoError(t, w.Flush())
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

// inflated also checks that nothing is written past the slack.
func inflated(t *testing.T, d *Decoder, stream []byte, n int) ([]byte, bool) {
	out := make([]byte, n+2*raster.Slack)
	ok := d.inflate(out, n, append(slices.Clone(stream), make([]byte, raster.Slack)...)[:len(stream)])
	require.Equal(t, make([]byte, raster.Slack), out[n+raster.Slack:])
	return out[:n], ok
}

func TestInflateGivesAnyStartOfAStream(t *testing.T) {
	var d Decoder
	rng := rand.New(rand.NewPCG(3, 4))
	defer func(was bool) { raster.UseAVX2 = was }(raster.UseAVX2)
	for i := range 120 {
		raster.UseAVX2 = raster.UseAVX2 && i < 80
		plain := mixedBytes(rng, 1+rng.IntN(4<<(i%16)))
		stream := deflated(t, plain, []int{zlib.HuffmanOnly, zlib.NoCompression, 1, 6, 9}[i%5])
		for _, n := range []int{len(plain), 1 + rng.IntN(len(plain))} {
			got, ok := inflated(t, &d, stream, n)
			require.True(t, ok && bytes.Equal(plain[:n], got), "case %d, %d of %d bytes", i, n, len(plain))
		}
		_, ok := inflated(t, &d, stream, len(plain)+1)
		require.False(t, ok, "case %d", i)
		if len(stream) > 100 {
			_, ok = inflated(t, &d, stream[:len(stream)/2], len(plain))
			require.False(t, ok, "case %d", i)
		}
	}
}

// Whatever Go's decoder reads of a whole stream, ours reads alike.
func FuzzInflate(f *testing.F) {
	for _, level := range []int{zlib.HuffmanOnly, zlib.NoCompression, 9} {
		f.Add(deflated(f, mixedBytes(rand.New(rand.NewPCG(5, 6)), 900), level)[2:])
	}
	var d Decoder
	f.Fuzz(func(t *testing.T, raw []byte) {
		const most = 1 << 14
		stream := slices.Concat([]byte{0x78, 0x9c}, raw, []byte("adlr"))
		inflated(t, &d, stream, most)
		if want, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(raw)), most)); err == nil {
			got, ok := inflated(t, &d, stream, len(want))
			require.True(t, ok && bytes.Equal(want, got))
		}
	})
}
