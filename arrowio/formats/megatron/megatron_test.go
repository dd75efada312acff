package megatron_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/formats/indexed/indexedtest"
	"headrace/arrowio/formats/megatron"
	"headrace/arrowio/storage"
)

// sample is the index of six tokens of uint16 in four sequences, of which the last is in no document.
func sample(t testing.TB) (index []byte) {
	for _, part := range []any{
		[]byte("MMIDIDX\x00\x00"), uint64(1), uint8(8), uint64(4), uint64(4),
		[]int32{2, 1, 0, 3}, []int64{0, 4, 6, 6}, []int64{0, 2, 2, 3},
	} {
		var err error
		index, err = binary.Append(index, binary.LittleEndian, part)
		require.NoError(t, err)
	}
	return index
}

// asIndex opens a file as the index of the sample's tokens.
func asIndex(files []storage.File) (*indexed.Catalog, error) {
	prefix := filepath.Join(filepath.Dir(files[0].Path), "sample")
	index, err := os.ReadFile(files[0].Path)
	if err == nil {
		err = os.WriteFile(prefix+".idx", index, 0o600)
	}
	if err == nil {
		err = os.WriteFile(prefix+".bin", []byte("a\x00b\x00c\x00d\x00e\x00f\x00"), 0o600)
	}
	if err != nil {
		return nil, err
	}
	listing, err := megatron.List([]string{prefix})
	if err != nil {
		return nil, err
	}
	return megatron.Open(listing, indexedtest.Limit)
}

func TestADamagedIndexGivesDocumentsOrErrors(t *testing.T) { indexedtest.Damage(t, asIndex, sample(t)) }

func FuzzIndex(f *testing.F) { indexedtest.Fuzz(f, asIndex, sample(f)) }
