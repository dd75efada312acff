package compression

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"headrace/arrowio/storage"
	"headrace/arrowio/storage/localfs"
)

func write(t testing.TB, data []byte) storage.File {
	path := filepath.Join(t.TempDir(), "data")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return storage.File{Path: path, Size: int64(len(data))}
}

func compress(t testing.TB, codec Codec, data []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	switch codec {
	case Gzip:
		w = gzip.NewWriter(&out)
	case Zstd:
		w, _ = zstd.NewWriter(&out, zstd.WithZeroFrames(true))
	default:
		return data
	}
	_, err := w.Write(data)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.Bytes()
}

func readFrom(t testing.TB, stored []byte, offset int64) ([]byte, error) {
	r, err := storage.Open(context.Background(), write(t, stored))
	require.NoError(t, err)
	defer r.Close()
	codec, err := Detect(r)
	if err != nil {
		return nil, err
	}
	s, err := Open(r, codec, offset)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return io.ReadAll(io.LimitReader(s, 16<<20))
}

func text(size int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	data := make([]byte, size)
	for i := range data {
		data[i] = 'a' + byte(random.IntN(26))
	}
	return data
}

func TestEveryMemberIsReadFromAnyOffset(t *testing.T) {
	data := text(600_000)
	for _, codec := range []Codec{Plain, Gzip, Zstd} {
		stored := slices.Concat(compress(t, codec, data[:400_000]), compress(t, codec, nil), compress(t, codec, data[400_000:]))
		for _, offset := range []int64{0, 1, 400_000, 600_000} {
			got, err := readFrom(t, stored, offset)
			require.NoError(t, err)
			assert.True(t, bytes.Equal(data[offset:], got), "%s from %d", codec, offset)
		}
		_, err := readFrom(t, stored, 600_001)
		assert.ErrorIs(t, err, storage.ErrCutShort)
	}
}

func TestPaddingAndSkippableFramesHoldNoData(t *testing.T) {
	skippable := []byte("\x50\x2a\x4d\x18\x02\x00\x00\x00hi")
	for _, stored := range [][]byte{
		slices.Concat(compress(t, Gzip, []byte("data")), make([]byte, 700)),
		slices.Concat(skippable, compress(t, Zstd, []byte("data")), skippable),
	} {
		got, err := readFrom(t, stored, 0)
		require.NoError(t, err)
		assert.Equal(t, "data", string(got))
	}
}

func TestACutInsideAnyMemberIsAnError(t *testing.T) {
	for _, codec := range []Codec{Gzip, Zstd} {
		member := compress(t, codec, text(200))
		stored := slices.Concat(member, member)
		for size := 4; size < len(stored); size++ {
			if _, err := readFrom(t, stored[:size], 0); size != len(member) {
				require.ErrorIs(t, err, storage.ErrCutShort, "%s at %d", codec, size)
			}
		}
	}
}

func TestDamageAndTrailingBytesAreErrors(t *testing.T) {
	for _, codec := range []Codec{Gzip, Zstd} {
		stored := compress(t, codec, text(5000))
		_, err := readFrom(t, slices.Concat(stored, text(40)), 0)
		assert.ErrorContains(t, err, "damaged", codec)
		stored[len(stored)/2]++
		_, err = readFrom(t, stored, 0)
		assert.ErrorContains(t, err, "damaged", codec)
	}
}

func TestEveryFieldOfAGzipHeaderIsPassedOverAndChecked(t *testing.T) {
	header := []byte("\x1f\x8b\x08\x1e\x00\x00\x00\x00\x00\x03\x03\x00a\x00cname\x00comment\x00")
	header = binary.LittleEndian.AppendUint16(header, uint16(crc32.ChecksumIEEE(header)))
	stored := slices.Concat(header, compress(t, Gzip, []byte("data"))[10:])
	got, err := readFrom(t, stored, 0)
	require.NoError(t, err)
	assert.Equal(t, "data", string(got))
	for size := 4; size < len(header); size++ {
		_, err = readFrom(t, stored[:size], 0)
		require.ErrorIs(t, err, storage.ErrCutShort, size)
	}
	for _, at := range []int{16, len(stored) - 8, len(stored) - 1} { // The name, the checksum and the size.
		damaged := slices.Clone(stored)
		damaged[at]++
		_, err = readFrom(t, damaged, 0)
		assert.ErrorContains(t, err, "damaged", at)
	}
}

func TestZipIsNamed(t *testing.T) {
	_, err := readFrom(t, []byte("PK\x03\x04.."), 0)
	assert.ErrorContains(t, err, "compressed with zip")
	got, err := readFrom(t, []byte("BZh is a word"), 0)
	require.NoError(t, err)
	assert.Equal(t, "BZh is a word", string(got))
}

func TestAFileThatChangesIsAnError(t *testing.T) {
	file := write(t, text(100))
	r, err := storage.Open(context.Background(), file)
	require.NoError(t, err)
	defer r.Close()
	require.NoError(t, os.Truncate(file.Path, 50))
	_, err = r.ReadAt(make([]byte, 20), 40)
	assert.ErrorIs(t, err, storage.ErrCutShort)
	s, err := Open(r, Plain, 0)
	require.NoError(t, err)
	_, err = io.ReadAll(s)
	assert.ErrorIs(t, err, storage.ErrCutShort)
	_, err = storage.Open(context.Background(), file)
	assert.ErrorContains(t, err, "had 100 bytes when it was listed")

	require.NoError(t, os.Remove(file.Path))
	_, err = storage.Open(context.Background(), file)
	assert.ErrorIs(t, err, os.ErrNotExist)
	require.NoError(t, syscall.Mkfifo(file.Path, 0o600))
	_, err = storage.Open(context.Background(), file)
	assert.ErrorIs(t, err, localfs.ErrIrregular)
}

func TestCancellingStopsAStream(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	r, err := storage.Open(ctx, write(t, compress(t, Zstd, make([]byte, 1<<20))))
	require.NoError(t, err)
	defer r.Close()
	s, err := Open(r, Zstd, 1)
	require.NoError(t, err)
	defer s.Close()
	cancel()
	assert.ErrorIs(t, s.Skip(1000), context.Canceled)
}

// FuzzStream checks that no input spoils the decoder that the next file gets.
func FuzzStream(f *testing.F) {
	sound := [][]byte{compress(f, Gzip, text(100)), compress(f, Zstd, text(100))}
	f.Add(sound[0])
	f.Add(sound[1][:30])
	f.Fuzz(func(t *testing.T, stored []byte) {
		_, _ = readFrom(t, stored, 0)
		for _, stored := range sound {
			got, err := readFrom(t, stored, 0)
			require.NoError(t, err)
			require.Equal(t, text(100), got)
		}
	})
}
