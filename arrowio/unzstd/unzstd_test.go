package unzstd

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/DataDog/zstd"
	other "github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"headrace/arrowio/propertytest"
)

func needInstructions(t testing.TB) {
	if !hasInstructions {
		t.Skip("the library decodes everything on this processor")
	}
	require.True(t, usable, "compare library.h with the new zstd, and then change knownLibrary")
}

// sample is a column of numbers, or has runs of literals and matches whose lengths and offsets are of every size.
func sample(rng *rand.Rand, n int) (out []byte) {
	numbers, values, longest, offset := rng.IntN(3) == 0, 1+rng.IntN(1<<rng.IntN(9)), 1+rng.IntN(18), 1
	for len(out) < n {
		if numbers {
			out = binary.LittleEndian.AppendUint64(out, rng.Uint64N(uint64(values)<<longest))
			continue
		}
		for range 1 + rng.IntN(1<<rng.IntN(longest)) {
			out = append(out, byte(rng.IntN(values)))
		}
		if kind := rng.IntN(4); kind == 0 {
			offset = max(offset-1, 1)
		} else if kind > 1 {
			offset = 1 + rng.IntN(min(len(out), 1<<rng.IntN(20)))
		}
		for range rng.IntN(1 << rng.IntN(longest)) {
			out = append(out, out[len(out)-offset])
		}
	}
	return out[:n]
}

// compressed takes turns between two independent encoders, at all their levels.
func compressed(t testing.TB, plain []byte, number int) []byte {
	if number%3 > 0 {
		frame, err := zstd.CompressLevel(nil, plain, []int{-5, 1, 3, 7, 1, 16, 19}[number%7])
		require.NoError(t, err)
		return frame
	}
	var frame bytes.Buffer
	w, err := other.NewWriter(&frame, other.WithEncoderCRC(false), other.WithEncoderLevel(other.EncoderLevel(1+number%4)),
		other.WithEncoderConcurrency(1), other.WithWindowSize(1<<(10+number%11)))
	require.NoError(t, err)
	for part := range slices.Chunk(plain, len(plain)/(1+number%5)+1) {
		_, err = w.Write(part)
		require.NoError(t, err)
		require.NoError(t, w.Flush())
	}
	require.NoError(t, w.Close())
	return frame.Bytes()
}

func TestEverySoundFrameIsDecoded(t *testing.T) {
	needInstructions(t)
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 300 {
		plain := sample(rng, 1+rng.IntN(2<<(i%19)))
		frame := compressed(t, plain, i)
		src := propertytest.Guarded[byte](t, len(frame))
		copy(src, frame)
		for _, spare := range []int{0, 100} {
			dst := propertytest.Guarded[byte](t, len(plain)+spare)
			n, ok := Frame(dst, src)
			require.True(t, ok && bytes.Equal(plain, dst[:n]), "case %d", i)
		}
		_, ok := Frame(propertytest.Guarded[byte](t, len(plain)-1-rng.IntN(len(plain))/2), src)
		require.False(t, ok, "case %d does not fit", i)
	}
}

func TestWhatOnlyTheLibraryChecksIsDeclined(t *testing.T) {
	needInstructions(t)
	plain, dst := bytes.Repeat([]byte("column "), 100), make([]byte, 2000)
	frame := compressed(t, plain, 1)
	w, err := other.NewWriter(nil, other.WithEncoderCRC(true))
	require.NoError(t, err)
	for name, src := range map[string][]byte{"a checksum": w.EncodeAll(plain, nil), "two frames": slices.Concat(frame, frame), "nothing": nil} {
		_, ok := Frame(dst, src)
		require.False(t, ok, name)
	}
}

// agree checks that the library gives the same for whatever is not declined. It reports whether frame was.
func agree(t *testing.T, library zstd.Ctx, dst, src, frame []byte) (declined bool) {
	src = src[len(src)-len(frame):]
	copy(src, frame)
	n, ok := Frame(dst, src)
	if ok {
		want := make([]byte, len(dst))
		size, err := library.DecompressInto(want, frame)
		require.NoError(t, err)
		require.True(t, bytes.Equal(want[:size], dst[:n]))
	}
	return !ok
}

func TestDamageIsDeclinedOrReadAsTheLibraryReadsIt(t *testing.T) {
	needInstructions(t)
	rng, library, declined := rand.New(rand.NewPCG(3, 4)), zstd.NewCtx(), map[bool]int{}
	for i := range 100 {
		plain := sample(rng, 20+rng.IntN(8<<(i%12)))
		sound := compressed(t, plain, i)
		dst, src := propertytest.Guarded[byte](t, len(plain)), propertytest.Guarded[byte](t, len(sound))
		for range 200 {
			frame := slices.Clone(sound)
			frame[rng.IntN(len(frame))] ^= 1 << rng.IntN(8)
			declined[agree(t, library, dst, src, frame)]++
		}
		require.True(t, agree(t, library, dst, src, sound[:1+rng.IntN(len(sound)-1)]))
	}
	require.Greater(t, min(declined[true], declined[false]), 1000)
}

func FuzzFrame(f *testing.F) {
	needInstructions(f)
	const most = 1 << 16
	rng, library, dst, src := rand.New(rand.NewPCG(5, 6)), zstd.NewCtx(), propertytest.Guarded[byte](f, most), propertytest.Guarded[byte](f, most)
	for i := range 40 {
		size := 20 + rng.IntN(4000)
		f.Add(compressed(f, sample(rng, size), i), uint16(size))
	}
	f.Fuzz(func(t *testing.T, frame []byte, room uint16) {
		agree(t, library, dst[most-int(room):], src, frame[:min(len(frame), most)])
	})
}
