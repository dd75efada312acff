package inflate

import (
	"bytes"
	"compress/flate"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

var levels = []int{flate.HuffmanOnly, flate.NoCompression, 1, 6, 9}

// readStream decodes the start of stored by every method, which must agree.
func readStream(t *testing.T, r *Reader, stored []byte, size int) (got []byte, err error) {
	best := method
	defer func() { method = best }()
	for method = 0; method <= best; method++ {
		r.Reset(bytes.NewReader(stored), size)
		r.Begin()
		own, ownErr := io.ReadAll(io.LimitReader(r, 1<<20))
		require.True(t, method == 0 || bytes.Equal(got, own) && err == ownErr, "method %d", method)
		got, err = own, ownErr
	}
	return got, err
}

func TestAStreamIsReadToItsLastByteThroughAnyBuffers(t *testing.T) {
	var r Reader
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 85 {
		plain := mixedBytes(rng, rng.IntN(4<<(i%17)))
		got, err := readStream(t, &r, append(deflated(t, plain, levels[i%5]), '!'), 1<<rng.IntN(18))
		require.NoError(t, err)
		require.True(t, bytes.Equal(plain, got), "case %d", i)
		next, _ := r.ReadByte()
		require.Equal(t, byte('!'), next)
	}
}

func TestAStreamMayStopAfterAnyByte(t *testing.T) {
	var r Reader
	plain := mixedBytes(rand.New(rand.NewPCG(3, 4)), 600)
	for _, level := range levels {
		stored := deflated(t, plain, level)
		for size := range stored {
			got, err := readStream(t, &r, stored[:size], 0)
			require.Equal(t, io.ErrUnexpectedEOF, err)
			require.True(t, bytes.HasPrefix(plain, got))
		}
		r.Reset(iotest.OneByteReader(bytes.NewReader(stored)), 0)
		r.Begin()
		require.NoError(t, iotest.TestReader(&r, plain))
	}
}

func TestAMatchCannotReachBeforeItsStream(t *testing.T) {
	text := mixedBytes(rand.New(rand.NewPCG(5, 6)), 5000)
	var stored bytes.Buffer
	w, _ := flate.NewWriterDict(&stored, 9, text)
	_, _ = w.Write(slices.Concat(text[:20], text))
	require.NoError(t, w.Close())
	_, err := readStream(t, new(Reader), stored.Bytes(), 0)
	require.Equal(t, ErrCorrupt, err)
}

// Whatever Go's decoder reads of a stream, ours reads alike.
func FuzzReader(f *testing.F) {
	rng := rand.New(rand.NewPCG(7, 8))
	for i := range 50 {
		stored := deflated(f, mixedBytes(rng, 3000), levels[i%5])
		stored[rng.IntN(len(stored))] ^= byte(i)
		f.Add(stored)
	}
	var r Reader
	f.Fuzz(func(t *testing.T, stored []byte) {
		got, err := readStream(t, &r, stored, 0)
		want, wantErr := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(stored)), 1<<20))
		require.True(t, bytes.HasPrefix(got, want))
		require.True(t, wantErr != nil || err == nil && len(got) == len(want))
	})
}
