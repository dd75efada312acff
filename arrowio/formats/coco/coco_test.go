package coco

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/text"
	"headrace/arrowio/mem"
)

func TestPackedNumbersComeBackExactly(t *testing.T) {
	lists := [][]float64{{}, {510.66, 423.01, 0.07, -3.5, 0}, {1.005, 2}, {1e300, math.Inf(-1)}}
	var packed []byte
	for _, list := range lists {
		packed = packNumbers(packed, list)
	}
	for _, want := range lists {
		var got []float64
		got, packed = unpackNumbers([]float64{}, packed)
		require.Equal(t, want, got)
	}
	require.Empty(t, packed)
}

// counter is a formats.Sink that only counts.
type counter int

func (n *counter) Rows(c column.Column) { *n += counter(c.Len); c.Release() }
func (n *counter) Fail(error)           { *n++ }

func FuzzAnyFileIsRefusedOrGivesEachImage(f *testing.F) {
	f.Add(`{"images": [{"id": 1, "file_name": "a", "height": 2, "width": 2}], "categories": [{"id": 1, "name": "\u00e9"}],
		"annotations": [{"image_id": 1, "category_id": 1, "bbox": [0, 0.5, 1e0, 1], "segmentation": [[0, 0, 1, 1, 0, 1]], "keypoints": [1, 1, 2]},
		{"image_id": 1, "category_id": 1, "bbox": [0, 0, 1, 1], "iscrowd": 1, "segmentation": {"counts": [1, 3], "size": [2, 2]}},
		{"image_id": "1", "caption": "a"}]}`)
	f.Add(`{"images": [{"id": "x", "coco_url": "a/b/c"}], "annotations": [{"image_id": "x", "bbox": null}]}`)
	path := filepath.Join(f.TempDir(), "instances.json")
	f.Fuzz(func(t *testing.T, document string) {
		require.NoError(t, os.WriteFile(path, []byte(document), 0o600))
		x, err := Open(path, Options{Options: text.Defaults(), Crowds: true}, true)
		if err != nil {
			return
		}
		_, _, err = x.FindImages(filepath.Dir(path))
		require.NoError(t, err)
		typ, err := x.Type(nil)
		require.NoError(t, err)
		var account mem.Account
		var records counter
		for row := range x.Len() {
			x.Read(context.Background(), &account, typ, []int{row}, &records)
		}
		require.EqualValues(t, x.Len(), records)
		require.Zero(t, account.Used())
	})
}
