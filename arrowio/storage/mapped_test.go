package storage_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

const mappedSize = 1 << 20

// mappedFile writes a file that has no zeros, and opens it for scattered reads.
func mappedFile(t *testing.T) (path string, data []byte, files *storage.OpenFiles) {
	path, data = filepath.Join(t.TempDir(), "data"), make([]byte, mappedSize)
	for i := range data {
		data[i] = byte(1 + i%251)
	}
	require.NoError(t, os.WriteFile(path, data, 0o600))
	list, counted := []storage.File{{Path: path, Size: mappedSize}}, int64(0)
	files = storage.NewOpenFiles(t.Context(), new(mem.Account), list)
	files.Mapped = storage.MapFiles(t.Context(), list, mappedSize, func(bytes int64) { counted += bytes })
	t.Cleanup(func() {
		require.EqualValues(t, mappedSize, counted)
		files.Close()
		require.Zero(t, counted)
	})
	return path, data, files
}

func TestMappedReadsGiveTheFilesBytes(t *testing.T) {
	_, data, files := mappedFile(t)
	random, joined := rand.New(rand.NewPCG(1, 2)), make([]byte, 500*3000)
	reads := make([]storage.Read, 500)
	for i := range reads {
		size := random.IntN(3000)
		reads[i] = storage.Read{Offset: random.Int64N(int64(mappedSize - size + 1)), Into: make([]byte, size)}
		if i%7 != 0 {
			reads[i].Into, joined = joined[:size], joined[size:]
		}
	}
	files.ReadAll(reads)
	for _, read := range reads {
		require.NoError(t, read.Err)
		require.True(t, bytes.Equal(data[read.Offset:][:len(read.Into)], read.Into))
	}
}

func TestAMappedFileThatShrinksIsAnError(t *testing.T) {
	const end = 5000
	for name, offset := range map[string]int64{"across the end": end - 10, "in the last page": end + 10, "beyond it": 1 << 19} {
		t.Run(name, func(t *testing.T) {
			path, _, files := mappedFile(t)
			reads := []storage.Read{{Offset: offset, Into: make([]byte, 100)}}
			files.ReadAll(reads)
			require.NoError(t, reads[0].Err)

			require.NoError(t, os.Truncate(path, end))
			files.ReadAll(reads)
			require.ErrorContains(t, reads[0].Err, "and now has 5000")
		})
	}
}

func TestFilesBeyondTheBudgetAreNotMapped(t *testing.T) {
	require.Nil(t, storage.MapFiles(t.Context(), []storage.File{{Size: 6}, {Size: 5}}, 10, nil))
}
