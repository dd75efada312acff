package filelist

import (
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/storage"
	"headrace/arrowio/storage/localfs"
)

func TestAPanicWhileFilesAreMeasuredIsAnError(t *testing.T) {
	err := statAll(make([]storage.File, 2000), func(string) (localfs.Status, error) { panic("no luck") })
	require.ErrorContains(t, err, "internal error, please report it: no luck")
}
