package npy

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/formats/formattest"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/formats/indexed/indexedtest"
	"headrace/arrowio/storage"
)

func saved(header string, size int) []byte {
	data := binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(header)))
	return append(append(data, header...), bytes.Repeat([]byte{0, 0, 0, 'a'}, size/4)...)
}

var (
	matrix  = saved(`{'descr': '<f4', 'fortran_order': True, 'shape': (3L, 2L, 2L), }`, 48)
	entries = saved(`{'descr': [('s', '>U2', (2,)), ('', '|V4'), ("t", [(u'\xe9', '>M8[3M]')])], 'fortran_order': False, 'shape': (3,)}`, 84)
)

func zipped(t testing.TB, method uint16) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for i, data := range [][]byte{matrix, saved(`{'descr': '>c8', 'fortran_order': False, 'shape': (3,)}`, 24)} {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: "ab"[i:] + ".npy", Method: method})
		require.NoError(t, err)
		_, err = w.Write(data)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return out.Bytes()
}

func seeds(t testing.TB) [][]byte {
	// The last eight bytes of each entry must be a time that fits.
	for row := range 3 {
		entries[len(entries)-28*row-5] = 0
	}
	return [][]byte{matrix, entries, zipped(t, zip.Store), zipped(t, zip.Deflate), formattest.Encodings(t, matrix)["gzip"]}
}

func openLimited(files []storage.File) (*indexed.Catalog, error) {
	return Open(files, nil, indexedtest.Limit)
}

func FuzzRead(f *testing.F) { indexedtest.Fuzz(f, openLimited, seeds(f)...) }

func TestAnyDamagedByteGivesRowsOrErrors(t *testing.T) {
	indexedtest.Damage(t, openLimited, seeds(t)...)
}

func TestTokensResumeAtEveryBlockHoweverTheyAreCompressed(t *testing.T) {
	const length, rows = 2, 34_000
	var data []byte
	for i := range length*rows + 1 {
		data = binary.LittleEndian.AppendUint64(data, uint64(i))
	}
	for name, encoded := range formattest.Encodings(t, data) {
		file := formattest.Write(t, "tokens.bin", encoded)
		catalog, err := Tokens{Length: length, DType: "int64"}.Measure([]storage.File{file}, indexed.DefaultLimit, new(Leftovers))
		require.NoError(t, err)
		records, blocks := formattest.Read(t, catalog, file)
		require.Greater(t, blocks, 1, name)
		require.Equal(t, rows, len(records), name)
		require.Equal(t, []any{int64(2*rows - 2), int64(2*rows - 1)}, records[rows-1].Values["tokens"], name)
	}
}
